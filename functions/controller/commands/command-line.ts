// This is kept apart from the parser, so that the resync does not load a Markdown library.

export const commandLine = /^ {0,3}\/lockstep(?=\s|$)(.*)/gim;

/** Costs next to nothing, whereas parsing a stranger's Markdown can take long. */
export function mayHoldCommand(body: string): boolean {
  return body.search(commandLine) !== -1;
}
