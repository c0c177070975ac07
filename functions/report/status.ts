import type { StackStatus } from '../model/run.ts';
import { count, number } from './text.ts';

/** Worst first, so the first that any stack is in speaks for them all. */
const headlines = {
  failed: 'Apply failed in',
  unhealthy: 'Applied but not healthy in',
  held: 'Held for approval in',
  rewritten: 'Held after a force-push in',
  applying: 'Applying',
  queued: 'Queued for',
  manual: 'Ready to apply by hand in',
  paused: 'Paused in',
  waiting: 'Waiting for other stacks in',
  unverified: 'Applied, health not confirmed, in',
  healthy: 'Applied and healthy in',
  superseded: 'Superseded in',
  off: 'Apply is off in',
};

/** A status, with "applied" told apart by health. */
export type Headline = keyof typeof headlines;
const worstFirst = Object.keys(headlines);

export function headlineOf(progress: StackStatus): Headline {
  if (progress.status !== 'applied') return progress.status;
  const { health } = progress.run;
  return health === 'healthy' || health === 'unhealthy' ? health : 'unverified';
}

export function byUrgency(progress: readonly StackStatus[]): StackStatus[] {
  const rank = (one: StackStatus) => worstFirst.indexOf(headlineOf(one));
  return progress.toSorted((a, b) => rank(a) - rank(b));
}

export function anyIs(progress: readonly StackStatus[], ...wanted: Headline[]): boolean {
  return progress.some((one) => wanted.includes(headlineOf(one)));
}

export function outOf(some: number, stacks: number): string {
  return some === stacks ? count(stacks, 'stack') : `${number(some)} of ${count(stacks, 'stack')}`;
}

/** The standing that speaks for all, once no stack is on its way any more. */
export function outcomeOf(progress: readonly StackStatus[]): Headline | undefined {
  return anyIs(progress, 'queued', 'applying') ? undefined : byUrgency(progress).map(headlineOf)[0];
}

/** Holds only our own words and numbers. */
export function progressTitle(progress: readonly StackStatus[]): string {
  const [worst] = byUrgency(progress).map(headlineOf);
  if (!worst) return 'Nothing to apply';
  return `${headlines[worst]} ${outOf(progress.filter((one) => headlineOf(one) === worst).length, progress.length)}`;
}
