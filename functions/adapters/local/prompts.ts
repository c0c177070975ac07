import pLimit from 'p-limit';

/** Runs what may ask a person at the terminal, one at a time, so that an answer reaches whoever asked for it. */
export const withTerminal = pLimit(1);

export function isTerminalTaken(): boolean {
  return withTerminal.activeCount > 0;
}
