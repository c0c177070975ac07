export type Scalar = null | boolean | number | bigint | string;

/** What readers of YAML disagree on. */
export interface Dialect {
  readUnquoted(text: string): Scalar;
  /** Whether `<<` overrides the keys above it, against the specification. */
  mergeOverrides?: true;
  /** Whether a key may be repeated, and its last value then counts. */
  repeatsKeys?: true;
}

const spellings = (words: string, value: Scalar) => words.split(' ').map((word) => [word, value] as const);

const nulls = new Map(spellings(' ~ null Null NULL', null));
const keywords = new Map([
  ...nulls,
  ...spellings('y Y yes Yes YES true True TRUE on On ON', true),
  ...spellings('n N no No NO false False FALSE off Off OFF', false),
  ...spellings('.inf .Inf .INF +.inf +.Inf +.INF', Infinity),
  ...spellings('-.inf -.Inf -.INF', -Infinity),
  ...spellings('.nan .NaN .NAN', NaN),
]);

const smallInteger = /^(0|[1-9]\d{0,8})$/;
const integer = /^([-+]?)(0x[\da-f]+|0b[01]+|0o?[0-7]+|0|[1-9]\d*)$/i;
const float = /^[-+]?(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?$/i;

/** YAML 1.1 without its dates and base-60 numbers, with Go's integer literals. */
function readAsKubectl(text: string): Scalar {
  const keyword = text.length <= 5 ? keywords.get(text) : undefined;
  if (keyword !== undefined) return keyword;
  if (!/^([-+\d]|\.\d)/.test(text)) return text;
  if (smallInteger.test(text)) return Number(text);
  // After a leading dot, Go allows an underscore only between digits.
  const digits = text.startsWith('.') ? text.replace(/(?<=\d)_(?=\d)/g, '') : text.replaceAll('_', '');
  const [, sign, magnitude] = (digits.length < 80 && integer.exec(digits)) || [];
  if (magnitude !== undefined) {
    const exact = BigInt(magnitude.replace(/^0(?=\d)/, '0o')) * (sign === '-' ? -1n : 1n);
    if (exact >= -(2n ** 63n) && exact < 2n ** 64n) {
      return Number.isSafeInteger(Number(exact)) || exact >= 2n ** 63n ? Number(exact) : exact;
    }
  }
  return float.test(digits) && Number.isFinite(Number(digits)) ? Number(digits) : text;
}

export const kubectlDialect: Dialect = { readUnquoted: readAsKubectl, mergeOverrides: true };

/** For what a chart renders, which its user may not be able to edit. */
export const helmDialect: Dialect = { ...kubectlDialect, repeatsKeys: true };

/** For a chart's values in lockstep.yaml, where a stack's own keys win over merged ones. */
export const valuesDialect: Dialect = { readUnquoted: readAsKubectl };

/** In a plugin's configuration kustomize knows no booleans but true and false. */
export const pluginDialect: Dialect = {
  readUnquoted: (text) => (/^(y|n|yes|no|on|off)$/i.test(text) ? text : readAsKubectl(text)),
};

/** For files whose schema says which values are numbers and booleans. */
export const textDialect: Dialect = { readUnquoted: (text) => (nulls.has(text) ? null : text) };

/** Undefined if the text does not fit the tag. Like kubectl, takes what has an unknown tag for text. */
export function readTagged(tag: string, text: string): Scalar | undefined {
  const value = readAsKubectl(text);
  switch (tag.replace(/^!<tag:yaml\.org,2002:(.*)>$/, '!!$1')) {
    case '!!null':
      return value === null ? null : undefined;
    case '!!bool':
      return typeof value === 'boolean' ? value : undefined;
    case '!!int':
      return typeof value === 'bigint' || Number.isInteger(value) ? value : undefined;
    case '!!float':
      return typeof value === 'bigint' || typeof value === 'number' ? Number(value) : undefined;
    case '!!binary':
      return isBase64(text) ? Buffer.from(text, 'base64').toString() : undefined;
    default:
      return text;
  }
}

/** As Go reads it: padded, and with line breaks anywhere. */
export function isBase64(text: string): boolean {
  const joined = text.replace(/[\r\n]/g, '');
  return joined.length % 4 === 0 && /^[A-Za-z\d+/]*={0,2}$/.test(joined);
}
