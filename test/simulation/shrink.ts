import { type Result, runHistory, type Script } from './history.ts';

/** Leaves out each step, or its faults, for as long as the same promise is still broken. */
export async function shrink(script: Script, found: Result): Promise<Result> {
  let shortest = found;
  const tryOut = async (steps: Result['steps']) => {
    const result = await runHistory({ ...script, steps });
    if (result.breach?.promise === found.breach.promise) shortest = result;
  };
  for (let size = 8; size >= 1; size /= 2) {
    for (let end = shortest.steps.length; end > 0; end -= size)
      await tryOut(shortest.steps.filter((_, index) => index >= end || index < end - size));
  }
  for (const { number } of shortest.steps)
    await tryOut(shortest.steps.map((step) => (step.number === number ? { number, hasFaults: false } : step)));
  for (const { number } of shortest.steps) await tryOut(shortest.steps.filter((step) => step.number !== number));
  return shortest;
}

/** As `SEED:FAULTS:STEPS`, where an `f` marks a step with faults. */
export function formatScript({ seed, faults, steps }: Script): string {
  return [seed, faults, steps.map(({ number, hasFaults }) => `${number}${hasFaults ? 'f' : ''}`)].join(':');
}

export function parseScript(text: string): Script | undefined {
  const [, seed, faults, steps] = /^(\d+):(\d+):((?:\d+f?,?)*)$/.exec(text) ?? [];
  const stepOf = (each: string) => ({ number: Number.parseInt(each, 10), hasFaults: each.endsWith('f') });
  return seed && { seed: +seed, faults: +faults, steps: steps.split(',').filter(Boolean).map(stepOf) };
}
