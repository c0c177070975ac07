import * as z from 'zod';
import { problem } from './errors.ts';
import { objectId } from './object.ts';
import { action, type Change, type Pause, type StackPlan } from './plan.ts';

/** `unknown`: the write got no answer, so it may have landed. `skipped`: it was not tried. */
export type Result = 'applied' | 'failed' | 'held' | 'skipped' | 'unknown';

/** `progressing`: the wait was cut short. `unknown`: nothing was waited for. */
export const health = z.enum(['healthy', 'unhealthy', 'progressing', 'unknown']);
export type Health = z.infer<typeof health>;

/** A plan, with what came of it. `errors` holds the cause of each failure and of each failed rollout. */
export interface StackResult extends Omit<StackPlan, 'changes'> {
  changes: (Change & { result: Result })[];
  health: Health;
}

/** One delete or replace of one incarnation of an object: what is approved, or held. */
export const destructiveChange = z.object({
  ...objectId.shape,
  uid: z.string(),
  action: z.enum(['delete', 'replace']),
});
export type DestructiveChange = z.infer<typeof destructiveChange>;

/** One apply of one stack. */
export const run = z.object({
  /** Absent for the CLI, which applies a folder. */
  commit: z.string().optional(),
  /** A person at a terminal, or the merges that the service applied. */
  by: z.string(),
  startedAt: z.string(),
  finishedAt: z.string().optional(),
  /** `interrupted`: it stopped early, for its deadline, a pause or a newer commit, with nothing failed. */
  status: z.enum(['applying', 'applied', 'failed', 'held', 'interrupted']),
  health,
  /** Only what the cluster confirmed. */
  applied: z.partialRecord(action, z.number()),
  held: z.array(destructiveChange),
  errors: z.array(problem),
});
export type Run = z.infer<typeof run>;

/** Where a merged change stands for one stack. */
export type StackStatus = { stack: string; cluster: string } & (
  | { status: 'queued' }
  | { status: 'applying' }
  | { status: 'applied'; run: Run; retryAt?: string }
  | { status: 'failed'; run: Run; retryAt?: string }
  | { status: 'held'; run: Run }
  | { status: 'rewritten' }
  | { status: 'paused'; pause: Pause }
  | { status: 'waiting'; on: string[] }
  | { status: 'manual'; commit: string; pulls: number[]; plan: StackPlan }
  | { status: 'off' }
  | { status: 'superseded'; commit: string }
);
