import { timings } from '../../config/timings.ts';
import type { RecentWrites } from '../../store/writes.ts';
import type { Using } from '../context.ts';

/** A required `check` goes before a `report` of an apply. What a person `asked` for is counted, but never waits. */
export type Urgency = 'asked' | 'check' | 'report';

// GitHub allows 80 writes a minute. The rest is for replies and issues, and for writes that come well after their turn.
const windowMs = 60_000;
const mostWrites = { asked: Number.POSITIVE_INFINITY, check: 66, report: 51 };
const longestSleepMs = 5000;
const mostTries = 5;

/** Gives the writes with these added, or says from when there is room for them. */
export function admit(
  recent: RecentWrites,
  { count, urgency }: { count: number; urgency: Urgency },
  now: number,
): { writes: RecentWrites; waitUntil?: number } {
  const times = recent.times.filter((time) => time > now - windowMs).sort((a, b) => a - b);
  const excess = times.length + count - mostWrites[urgency];
  const roomAt = excess > 0 ? (times[excess - 1] ?? now) + windowMs : now;
  const waitUntil = urgency === 'report' ? Math.max(roomAt, recent.checksFirstUntil ?? 0) : roomAt;
  if (waitUntil <= now) return { writes: { ...recent, times: [...times, ...Array(count).fill(now)] } };
  if (urgency === 'report') return { writes: recent, waitUntil };
  // The resync brings the check's job back, and that can take until its next run.
  const isMarked = (recent.checksFirstUntil ?? 0) > waitUntil + timings.resyncEvery / 2;
  return { writes: isMarked ? recent : { times, checksFirstUntil: waitUntil + timings.resyncEvery }, waitUntil };
}

/**
 * Reserves writes to GitHub, so that a burst meets no rate limit. If there is no room, it gives when to come back.
 * A repeated attempt never waits, because a job that comes back no longer knows that it has something to repair.
 */
export async function reserveWrites(
  { store, settings, attempt }: Using<'store' | 'settings' | 'attempt'>,
  count: number,
  urgency: Urgency,
): Promise<{ requeueAt: number } | undefined> {
  const { writes: collection, clock } = store;
  const owner = ownerOf(settings);
  const wanted = { count, urgency: attempt.isRepeat ? 'asked' : urgency } as const;
  for (let tries = 1; ; tries++) {
    const { content: recent = { times: [] }, tag } = await collection.tryOpen(owner);
    const { writes, waitUntil } = admit(recent, wanted, clock.now());
    const isSaved = writes === recent || (await collection.write(owner, writes, tag));
    if (!isSaved && tries < mostTries) continue;
    if (!waitUntil) return undefined;
    // The resync comes about when the last minute's writes expire. To miss that by a moment would waste the next minute.
    if (waitUntil > clock.now() + longestSleepMs) return { requeueAt: waitUntil - longestSleepMs };
    await clock.sleep(Math.max(0, waitUntil - clock.now()));
    return { requeueAt: clock.now() };
  }
}

/** When to come back, if checks are already waiting for room. It reserves nothing. */
export async function turnOfChecks(
  { store, settings, attempt }: Using<'store' | 'settings' | 'attempt'>,
  count: number,
) {
  const recent = attempt.isRepeat ? undefined : await store.writes.tryGet(ownerOf(settings));
  const now = store.clock.now();
  if (!recent?.checksFirstUntil || recent.checksFirstUntil <= now) return undefined;
  const requeueAt = (admit(recent, { count, urgency: 'check' }, now).waitUntil ?? now) - longestSleepMs;
  return requeueAt > now ? { requeueAt } : undefined;
}

function ownerOf({ name }: { name: string }): string {
  return name.toLowerCase().replace(/\/.*/, '');
}
