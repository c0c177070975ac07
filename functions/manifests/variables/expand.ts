// The shell-like forms of Flux's post-build substitution, with its results even where a shell's differ.

/** `isEdited` tells that the value is to be measured, cut or changed, and `hasDefault` that it may be unset. */
type Lookup = (name: string, use: { hasDefault: boolean; isEdited: boolean }) => string;

export class MalformedVariable extends Error {}

type Lazy = () => string;

const head = /(#?)([\p{L}\p{Nd}_]+)(:[-=?+]|=|:|\^\^?|,,?|##?|%%?|\/[/#%]?)?/uy;
const deepest = 20;

/** `$$` is one dollar sign, and `$NAME` without braces is text. */
export function expand(text: string, lookup: Lookup): string {
  let at = 0;

  /** Reads up to one of the characters in `ends`, or without any to the end of the text. */
  function sequence(ends: string, escapes: string[], depth: number): Lazy {
    const parts: (string | Lazy)[] = [];
    while (at < text.length && !ends.includes(text.charAt(at))) {
      const pair = text.slice(at, at + 2);
      const isEscape = escapes.includes(pair);
      at += isEscape || pair === '${' ? 2 : 1;
      parts.push(pair === '${' ? variable(depth + 1) : pair.charAt(isEscape ? 1 : 0));
    }
    return () => parts.map((part) => (typeof part === 'string' ? part : part())).join('');
  }

  function skip(character: string): boolean {
    const isNext = text[at] === character;
    if (isNext) at++;
    return isNext;
  }

  function variable(depth: number): Lazy {
    head.lastIndex = at;
    const [matched, length, name, operator = ''] = head.exec(text) ?? [];
    if (!matched || !name || (length && operator) || depth > deepest) throw new MalformedVariable();
    at += matched.length;
    const hasDefault = /^(:.|=)$/.test(operator);
    const value = () => lookup(name, { hasDefault, isEdited: !hasDefault && matched !== name });
    const operands = readOperands(operator, depth);
    if (!skip('}')) throw new MalformedVariable();
    if (length) return () => String(Buffer.byteLength(value()));
    if (hasDefault) return () => value() || (operands[0]?.() ?? '');
    return () => edit(value(), operator, ...operands.map((operand) => operand()));
  }

  function readOperands(operator: string, depth: number): Lazy[] {
    if (/^[,^]*$/.test(operator)) return [];
    if (operator === ':') {
      const start = sequence(':}', [], depth);
      return skip(':') ? [start, sequence('}', [], depth)] : [start];
    }
    if (!operator.startsWith('/')) return [sequence('}', [], depth)];
    const escapes = ['$$', '\\/', '\\\\'];
    const wanted = sequence('/', escapes, depth);
    if (!skip('/')) throw new MalformedVariable();
    return text[at] === '}' ? [wanted] : [wanted, sequence('}', escapes, depth)];
  }

  return sequence('', ['$$'], 0)();
}

function edit(value: string, operator: string, ...[first = '', second]: string[]): string {
  switch (operator) {
    case '^':
      return value.replace(/^./u, (letter) => letter.toUpperCase());
    case ',':
      return value.replace(/^./u, (letter) => letter.toLowerCase());
    case '^^':
      return value.toUpperCase();
    case ',,':
      return value.toLowerCase();
    case ':':
      return cut(value, first, second);
    case '/':
      return value.replace(first, () => second ?? '');
    case '//':
      return value.replaceAll(first, () => second ?? '');
    case '/#':
      return second !== undefined && value.startsWith(first) ? second + value.slice(first.length) : value;
    case '/%':
      return second !== undefined && value.endsWith(first)
        ? value.slice(0, value.length - first.length) + second
        : value;
    case '#':
    case '##':
      return trimStart([...value], [...first], operator === '##').join('');
    case '%':
    case '%%':
      return trimStart([...value].reverse(), [...first].reverse(), operator === '%%')
        .reverse()
        .join('');
    default:
      return value;
  }
}

function cut(value: string, start: string, length = String(value.length)): string {
  if (![start, length].every((number) => /^[-+]?\d+$/.test(number))) return value;
  return value.slice(Number(start)).slice(0, Number(length));
}

/** Drops the shortest or longest start that fits a pattern with `*` and `?`. */
function trimStart(value: string[], pattern: string[], longest: boolean): string[] {
  if (pattern.includes('[') || pattern.includes('\\')) throw new MalformedVariable();
  // For each length, whether that much of the value fits the pattern so far.
  let fits = [true, ...value.map(() => false)];
  for (const sign of pattern) {
    const [before, shortest] = [fits, fits.indexOf(true)];
    fits = before.map((_, length) =>
      sign === '*'
        ? shortest >= 0 && length >= shortest
        : before[length - 1] === true && (sign === '?' || sign === value[length - 1]),
    );
  }
  return value.slice(Math.max(0, longest ? fits.lastIndexOf(true) : fits.indexOf(true, 1)));
}
