import type { StackStatus } from '../model/run.ts';
import { count, number } from './text.ts';
import type { Headline } from './wording.ts';
import { headlineOf, wordings } from './wording.ts';

const worstFirst = Object.keys(wordings);

export function byUrgency(statuses: readonly StackStatus[]): StackStatus[] {
  const rank = (one: StackStatus) => worstFirst.indexOf(headlineOf(one));
  return statuses.toSorted((a, b) => rank(a) - rank(b));
}

export function anyIs(statuses: readonly StackStatus[], ...wanted: Headline[]): boolean {
  return statuses.some((one) => wanted.includes(headlineOf(one)));
}

export function outOf(some: number, stacks: number): string {
  return some === stacks ? count(stacks, 'stack') : `${number(some)} of ${count(stacks, 'stack')}`;
}

/** The most urgent headline, once no stack is queued or being applied. */
export function outcomeOf(statuses: readonly StackStatus[]): Headline | undefined {
  return anyIs(statuses, 'queued', 'applying', 'rollingBack') ? undefined : byUrgency(statuses).map(headlineOf)[0];
}

/** Holds only our own words and numbers. */
export function progressTitle(statuses: readonly StackStatus[]): string {
  const [worst] = byUrgency(statuses).map(headlineOf);
  if (!worst) return 'Nothing to apply';
  return `${wordings[worst].title} ${outOf(statuses.filter((one) => headlineOf(one) === worst).length, statuses.length)}`;
}
