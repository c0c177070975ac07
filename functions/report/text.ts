const invisible = /(?!\t)[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu;
const shortEscapes: Record<string, string> = { '\n': '\\n', '\r': '\\r' };

export function escapeCharacter(character: string): string {
  return shortEscapes[character] ?? `\\u{${character.codePointAt(0)?.toString(16)}}`;
}

/** One line, with whatever could move a cursor, hide text or turn it around spelt out. */
export function harmless(text: string): string {
  return text.replace(invisible, escapeCharacter);
}

export function clip(text: string, length: number): string {
  // A cut must not leave half of a surrogate pair.
  return text.length > length ? `${text.slice(0, length - 1).replace(/\p{Cs}$/u, '')}…` : text;
}

export function number(value: number): string {
  return String(value).replace(/\B(?=(\d{3})+$)/g, ',');
}

export function count(value: number, one: string, many = `${one}s`): string {
  return `${number(value)} ${value === 1 ? one : many}`;
}

export function capitalize(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** Absolute, because a comment is read long after it was written. */
export function time(timestamp: string): string {
  const date = new Date(timestamp);
  return Number.isNaN(date.getTime()) ? 'an unknown time' : `${date.toISOString().slice(0, 16).replace('T', ' ')} UTC`;
}

/** For a terminal, which is read at once. */
export function ago(timestamp: string, now: number): string {
  const minutes = Math.floor((now - Date.parse(timestamp)) / 60_000);
  if (minutes < 1) return 'under a minute ago';
  if (minutes < 120) return `${count(minutes, 'minute')} ago`;
  return `${minutes < 48 * 60 ? count(Math.floor(minutes / 60), 'hour') : count(Math.floor(minutes / 1440), 'day')} ago`;
}

/** The first few, and how many more there are. */
export function few<T>(items: readonly T[], limit: number, show: (item: T) => string): string {
  const shown = items.slice(0, limit).map(show).join(', ');
  return items.length > limit ? `${shown} and ${number(items.length - limit)} more` : shown;
}

export function productName(deployment?: string): string {
  return deployment ? `Lockstep (${deployment})` : 'Lockstep';
}

export function escapeHtml(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}
