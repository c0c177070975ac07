import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import type { Row } from './row.ts';

export interface Command {
  program: string;
  args: string[];
  env?: NodeJS.ProcessEnv;
  /** A command that did not do the work must not count as fast. */
  succeeds?(outcome: { status: number; stdout: string }): boolean;
}

/** Runs a whole command, from the start of its process to its end. */
export async function timed({ program, args, env, succeeds = ({ status }) => status === 0 }: Command) {
  const start = performance.now();
  const child = spawn(program, args, { env: { ...process.env, ...env }, stdio: ['ignore', 'pipe', 'pipe'] });
  const [stdout, stderr, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  const seconds = (performance.now() - start) / 1000;
  if (succeeds({ status, stdout })) return { seconds, stderr };
  throw new Error(`${program} ${args.join(' ')} ended with ${status}:\n${stdout.slice(-2000)}${stderr.slice(-2000)}`);
}

/** Median seconds. The contenders take turns, so that a slow spell of the machine hits them all. */
export async function sideBySide<Name extends string>(
  runs: number,
  contenders: Record<Name, (round: number) => Promise<{ seconds: number }>>,
): Promise<Record<Name, number>> {
  const names = Object.keys(contenders) as Name[];
  const times = names.map((): number[] => []);
  for (let round = 0; round < runs; round++) {
    for (const [at, name] of names.entries()) times[at].push((await contenders[name](round)).seconds);
  }
  const medians = names.map((name, at) => [name, median(times[at])]);
  return Object.fromEntries(medians);
}

export const median = (values: number[]) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

const figure = (value: number) => Number(value.toPrecision(3));
const both = (ours: number, theirs: number) => `${figure(ours)} s against ${figure(theirs)} s`;

export function faster(work: string, ours: number, theirs: number, times: number): Row {
  const measured = `${(theirs / ours).toFixed(1)}× faster (${both(ours, theirs)})`;
  return { work, measured, target: `${times}× faster`, met: theirs / ours >= times };
}

export function atMost(work: string, ours: number, theirs: number, times: number): Row {
  const measured = `${(ours / theirs).toFixed(2)}× (${both(ours, theirs)})`;
  return { work, measured, target: `at most ${times}×`, met: ours / theirs <= times };
}
