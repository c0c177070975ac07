const mebibyte = 1024 * 1024;

/** All far above real use. docs/reference/manifests.md lists them for users. */
export const limits = {
  fileBytes: 32 * mebibyte,
  stackBytes: 128 * mebibyte,
  filesInStack: 20_000,
  objectsInStack: 20_000,
  /** The API server takes no larger request. */
  objectCharacters: 3 * mebibyte,
  /** Empty ones included. */
  documentsInFile: 50_000,
  valuesInDocument: 1_000_000,
  nesting: 200,
  /** What aliases may add to a file, counted in characters, with ten for each value. */
  aliasExpansion: 8 * mebibyte,
  /** The same for all files of a stack together, and all values that they hold. */
  aliasExpansionInStack: 16 * mebibyte,
  valuesInStack: 8_000_000,
  linksInPath: 40,
  remotesInStack: 200,
  subcharts: 500,
  stacks: 10_000,
};

export function inMebibytes(bytes: number): string {
  return `${bytes / mebibyte} MiB`;
}
