import { isJsonObject, type Json, type Path, textAt } from './json.ts';

const step = /\.?([^.[\]"\s]+)|\[("(?:[^"\\]|\\.)+"|[^\]"]+)\]/y;

/**
 * Splits `spec.containers[web].env[*].value` or `metadata.annotations["example.com/*"]` into its steps.
 * Undefined if the text is no pattern.
 */
export function parseFieldPattern(text: string): string[] | undefined {
  const steps: string[] = [];
  step.lastIndex = 0;
  while (step.lastIndex < text.length) {
    const match = step.exec(text);
    if (!match) return undefined;
    steps.push((match[1] ?? match[2] ?? '').replace(/^"|"$/g, '').replace(/\\(.)/g, '$1'));
  }
  return steps.length > 0 ? steps : undefined;
}

/** Whether the whole text fits the pattern, in which `*` stands for any run of characters. */
export function matchesWildcard(pattern: string, text: string): boolean {
  if (!pattern.includes('*')) return text === pattern;
  const [first = '', ...rest] = pattern.split('*');
  const last = rest.pop() ?? '';
  if (!text.startsWith(first)) return false;
  let from = first.length;
  for (const part of rest) {
    const found = text.indexOf(part, from);
    if (found < 0) return false;
    from = found + part.length;
  }
  return text.slice(from).endsWith(last);
}

/** The paths in `value` that the steps reach. A list's item answers to its position and to its `name`. */
export function findFields(value: Json | undefined, steps: readonly string[]): Path[] {
  const [first, ...rest] = steps;
  if (value === undefined) return [];
  if (first === undefined) return [[]];
  const below = (key: string | number, child: Json | undefined) =>
    findFields(child, rest).map((path) => [key, ...path]);
  if (Array.isArray(value)) {
    return value.flatMap((item, index) =>
      first === String(index) || matchesWildcard(first, textAt(item, 'name') ?? '') ? below(index, item) : [],
    );
  }
  if (!isJsonObject(value)) return [];
  const keys = Object.keys(value).filter((key) => matchesWildcard(first, key));
  return keys.flatMap((key) => below(key, value[key]));
}

/** Without patterns, anything matches. */
export function matchesAny(patterns: readonly string[] | undefined, text: string): boolean {
  return patterns?.some((pattern) => matchesWildcard(pattern, text)) ?? true;
}
