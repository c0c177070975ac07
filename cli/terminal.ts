import { hostname, userInfo } from 'node:os';
import { createInterface } from 'node:readline/promises';
import { isTerminalTaken } from '../functions/adapters/local/prompts.ts';
import { InputError, problemsOf } from '../functions/model/errors.ts';
import type { Log } from '../functions/ports/log.ts';
import { jsonText } from '../functions/report/json.ts';
import { problemsText } from '../functions/report/terminal.ts';
import { count, harmless } from '../functions/report/text.ts';
import type { Person } from '../functions/stacks/when-claimed.ts';

export interface Output {
  json?: boolean;
}

const eraseLine = '\r\u001b[K';
/** Whether the cursor stands at the end of a progress line. */
let isLineOpen = false;

function isScreen(stream: NodeJS.WriteStream): boolean {
  return Boolean(stream.isTTY) && process.env.TERM !== 'dumb';
}

export function styleOf(stream: NodeJS.WriteStream = process.stdout): { color: boolean } {
  return { color: isScreen(stream) && !process.env.NO_COLOR };
}

/** Results go to stdout. */
export function print(text: string): void {
  process.stdout.write(`${text}\n`);
}

/** Progress goes to stderr. */
export function tell(text: string): void {
  eraseProgress();
  process.stderr.write(`${text}\n`);
}

/** Counts stacks while the work is slow: on one line of a screen, and on a new line now and then in a log. */
export async function withProgress<T>(
  doing: string,
  stacks: number,
  work: (done: () => void) => Promise<T>,
): Promise<T> {
  const [startedAt, onScreen] = [Date.now(), isScreen(process.stderr)];
  let done = 0;
  function show(): void {
    // The count would erase a credential plugin's question.
    if (isTerminalTaken()) return;
    const text = `${doing}: ${done} of ${count(stacks, 'stack')}, ${Math.round((Date.now() - startedAt) / 1000)} s`;
    if (onScreen) process.stderr.write(eraseLine + text);
    else tell(text);
    isLineOpen = onScreen;
  }
  const timer = setInterval(show, onScreen ? 500 : 10_000);
  try {
    return await work(() => done++);
  } finally {
    clearInterval(timer);
    eraseProgress();
  }
}

function eraseProgress(): void {
  if (isLineOpen) process.stderr.write(eraseLine);
  isLineOpen = false;
}

export const progressLog: Log = {
  info: (message) => tell(harmless(message)),
  error: (message) => tell(harmless(message)),
  measure() {},
  with: () => progressLog,
};

export function printFailure(error: unknown, { json, stack }: Output & { stack?: string }): void {
  const errors = problemsOf(error);
  // The failure is of no one stack, but a script that only reads the stacks' errors must not miss it.
  if (json) print(jsonText({ stacks: [{ name: stack ?? 'default', changes: [], objects: [], pending: [], errors }] }));
  else tell(problemsText(errors, styleOf(process.stderr)));
}

export function assertCanAsk(): void {
  if (!process.stdin.isTTY)
    throw new InputError('There is no terminal to ask at, so nothing was changed. Pass --yes to go ahead.');
}

export async function confirm(question: string): Promise<boolean> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new Promise<undefined>((resolve) => terminal.once('close', () => resolve(undefined)));
  const answer = await Promise.race([terminal.question(`${question} Type yes to go on: `).catch(() => {}), closed]);
  terminal.close();
  // Ctrl-C and Ctrl-D leave the cursor behind the question.
  if (answer === undefined) tell('');
  return /^y(es)?$/i.test(answer?.trim() ?? '');
}

/** The first Ctrl-C or SIGTERM asks the work to save and stop. A second one ends the process at once. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  const signals = ['SIGINT', 'SIGTERM'] as const;
  function stop(): void {
    for (const name of signals) process.off(name, stop);
    tell('Stopping: waiting for the last answers, then saving. Interrupt again to quit at once.');
    controller.abort();
  }
  for (const name of signals) process.on(name, stop);
  return controller.signal;
}

export function personAtTerminal(): Person {
  return { name: `${process.env.USER || userInfo().username}@${hostname()}`, signal: interruption(), log: progressLog };
}
