import { type Freeze, scheduleOf } from '../config/freezes.ts';
import type { Stack } from '../config/stacks.ts';
import { parseDuration } from '../model/duration.ts';
import { matchesAny } from '../model/field-pattern.ts';

type Subject = Pick<Stack, 'name' | 'cluster'>;

// A schedule can overlap itself for ever, so the search for a freeze's end has to stop.
const mostPeriodsJoined = 200;

export interface ActiveFreeze {
  reason: string;
  until: string;
}

/** The freezes of a whole lockstep.yaml, as far as they hold any of its clusters. */
export function freezesOf(stacks: Stack[]): Freeze[] {
  return [...new Set(stacks.flatMap(({ freezes = [] }) => freezes))];
}

/** The freeze that holds a stack now. Where others overlap it or follow at once, `until` is the end of the last. */
export function freezeOn(stack: Subject, freezes: Freeze[], now: number): ActiveFreeze | undefined {
  const own = freezesFor(stack, freezes);
  const current = own.find((freeze) => periodFrom(freeze, now).start <= now);
  if (!current) return undefined;
  let until = now;
  for (let joined = 0; joined < mostPeriodsJoined; joined++) {
    const periods = own.map((freeze) => periodFrom(freeze, until)).filter(({ start }) => start <= until);
    if (periods.length === 0) break;
    until = Math.max(...periods.map(({ end }) => end));
  }
  return { reason: current.reason, until: new Date(until).toISOString() };
}

/** When a stack next enters or leaves a freeze. Infinity if it never does. */
export function nextFreezeChange(stack: Subject, freezes: Freeze[], now: number): number {
  const active = freezeOn(stack, freezes, now);
  if (active) return Date.parse(active.until);
  return Math.min(...freezesFor(stack, freezes).map((freeze) => periodFrom(freeze, now).start));
}

function freezesFor({ name, cluster }: Subject, freezes: Freeze[]): Freeze[] {
  return freezes.filter(({ stacks, clusters }) => matchesAny(stacks, name) && matchesAny(clusters, cluster));
}

/** The first period of a freeze that ends after a time. */
function periodFrom({ from, until = '', cron, duration = '', timeZone }: Freeze, time: number) {
  const never = { start: Number.POSITIVE_INFINITY, end: Number.POSITIVE_INFINITY };
  if (!cron) return Date.parse(until) > time ? { start: from ? Date.parse(from) : 0, end: Date.parse(until) } : never;
  const lasts = parseDuration(duration) ?? 0;
  const start = scheduleOf(cron, timeZone)
    .nextRun(new Date(time - lasts))
    ?.getTime();
  return start === undefined ? never : { start, end: start + lasts };
}
