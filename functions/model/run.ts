import * as z from 'zod';
import type { Problem } from './errors.ts';
import { problem } from './errors.ts';
import { objectId } from './object.ts';
import { action, type Change, pause, type StackPlan, stackPlan } from './plan.ts';

/** `unknown`: the write got no answer, so it may have landed. `skipped`: it was not tried. */
export type Result = 'applied' | 'failed' | 'held' | 'skipped' | 'unknown';

/** `progressing`: the wait was cut short, or an object is suspended. `unknown`: nothing was waited for, or an object does not tell. */
export const health = z.enum(['healthy', 'unhealthy', 'progressing', 'unknown']);
export type Health = z.infer<typeof health>;

/** A stack's health at one time. */
export interface SeenHealth {
  health: Health;
  seenAt: string;
  reason?: string;
}

/** An object that is neither healthy nor unhealthy. */
const healthNote = z.object({ ...objectId.shape, reason: z.string() });
export type HealthNote = z.infer<typeof healthNote>;

/** Neither list is ever empty. */
const healthNotes = z.object({
  /** Set only if the run finished, and these objects are the only reason why `health` is not `healthy`. */
  unknownHealth: z.array(healthNote).optional(),
  /** The run stopped at these, which wait for a person. */
  suspended: z.array(healthNote).optional(),
});
export type HealthNotes = z.infer<typeof healthNotes>;

/** A plan, with what came of it. `errors` holds the cause of each failure and of each failed rollout. */
export interface StackResult extends Omit<StackPlan, 'changes'>, HealthNotes {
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

/** Who let a run through. No list is ever empty. */
export const audit = z.object({
  mergedBy: z.array(z.string()).optional(),
  approvedBy: z.array(z.string()).optional(),
  /** Who ended the pause or the pin that came before this run. */
  resumedBy: z.string().optional(),
  /** `passed` names the gates that were shut. */
  override: z.object({ by: z.string(), reason: z.string(), passed: z.array(z.string()) }).optional(),
  /** `from` is the commit that the stack was taken back from. */
  rollback: z.object({ by: z.string(), from: z.string() }).optional(),
});
export type Audit = z.infer<typeof audit>;

/** One apply of one stack. */
export const run = z.object({
  /** Absent for the CLI, which applies a folder. */
  commit: z.string().optional(),
  /** A person at a terminal, or the merges that the service applied. */
  by: z.string(),
  ...audit.shape,
  startedAt: z.string(),
  finishedAt: z.string().optional(),
  /** `interrupted`: it stopped early, for its deadline, a pause or a newer commit, with nothing failed. */
  status: z.enum(['applying', 'applied', 'failed', 'held', 'interrupted']),
  health,
  ...healthNotes.shape,
  /** Only what the cluster confirmed. */
  applied: z.partialRecord(action, z.number()),
  held: z.array(destructiveChange),
  errors: z.array(problem),
});
export type Run = z.infer<typeof run>;

/** What is known of a run when it begins. */
export type RunStart = Pick<Run, 'commit' | 'by' | 'startedAt'> & Audit;

/** One commit of the branch, and its place in the order in which Lockstep saw them. */
export const pushRef = z.object({ sequence: z.number(), commit: z.string() });
export type PushRef = z.infer<typeof pushRef>;

/** Keeps a stack at an earlier commit, which is the one that a rollback applies. */
export const pin = pushRef.extend({
  by: z.string(),
  at: z.string(),
  /** The newest push that it holds back. A later one that changes the stack's objects ends it. */
  over: pushRef,
  runsHooks: z.literal(true).optional(),
  /** `onFailure: rollback` made it. */
  isAutomatic: z.literal(true).optional(),
});
export type Pin = z.infer<typeof pin>;

/** `of` is set if the pause or the freeze is on another stack, whose objects this stack would adopt. */
const oldOwner = { of: z.string().optional() };
/** What a person is asked to approve. */
const pendingApproval = { commit: z.string(), pulls: z.array(z.number()), plan: stackPlan };

/** Why a commit is not being applied. Each gate gives one of these. */
export const hold = z.discriminatedUnion('status', [
  z.object({ status: z.literal('off') }),
  z.object({ status: z.literal('paused'), pause, ...oldOwner }),
  z.object({ status: z.literal('pinned'), pin }),
  z.object({ status: z.literal('frozen'), reason: z.string(), until: z.string(), ...oldOwner }),
  /** The commit could not be started, so it has yet to pass the later gates. */
  z.object({ status: z.literal('failed'), run, retryAt: z.string().optional() }),
  z.object({ status: z.literal('rewritten') }),
  z.object({ status: z.literal('waiting'), on: z.array(z.string()) }),
  z.object({
    status: z.literal('unapproved'),
    approvers: z.array(z.string()),
    /** Lockstep may not see who is in these teams. */
    unreadTeams: z.array(z.string()).optional(),
    ...pendingApproval,
  }),
  z.object({ status: z.literal('manual'), ...pendingApproval }),
]);
export type Hold = z.infer<typeof hold>;

/** Why a gate is shut. It is a hold without the parts that need I/O, such as the plan. */
export type Reason =
  | Exclude<Hold, { status: 'failed' | 'unapproved' | 'manual' }>
  | Omit<Hold & { status: 'unapproved' }, keyof typeof pendingApproval>
  | { status: 'failed'; errors: Problem[] }
  | { status: 'manual' };

/** Where a merged change stands for one stack. `target` is the push that a hold or a run is about. */
export type StackStatus = { stack: string; cluster: string; target?: PushRef } & (
  | Hold
  | { status: 'queued' }
  | { status: 'applying' }
  | { status: 'applied'; run: Run; retryAt?: string }
  | { status: 'held'; run: Run }
  /** `run` is the rollback's. */
  | { status: 'pinned'; pin: Pin; run: Run; retryAt?: string }
  | { status: 'superseded'; commit: string }
);

export function runningSince(start: RunStart): Run {
  return { ...start, status: 'applying', health: 'unknown', applied: {}, held: [], errors: [] };
}

/** Stands for a run that could not be made. */
export function failedRun(commit: string, at: number, errors: Problem[]): Run {
  const start = { commit, by: 'Lockstep', startedAt: new Date(at).toISOString() };
  return { ...runningSince(start), status: 'failed', errors };
}

/** An object of unknown health holds nothing back. */
export function isFinished({ status, health, unknownHealth }: Run): boolean {
  return status === 'applied' && (health === 'healthy' || unknownHealth !== undefined);
}

/** Two runs of one commit as one. It began as the first did, and ended as the second did. */
export function combineRuns(first: Run, second: Run): Run {
  const counts = action.options.map(
    (each) => [each, (first.applied[each] ?? 0) + (second.applied[each] ?? 0)] as const,
  );
  const applied = Object.fromEntries(counts.filter(([, count]) => count > 0));
  return { ...audit.parse(first), ...second, by: first.by, startedAt: first.startedAt, applied };
}
