import * as z from 'zod';
import { stackDrift } from '../model/drift.ts';
import { pullRequestPlan } from '../model/pull-request-plan.ts';
import { destructiveChange } from '../model/run.ts';
import { Codec, recomputable } from './codec.ts';
import { approval } from './progress.ts';

// What Lockstep has told people on GitHub. Times are by GitHub's clock, because they are compared with its own.

/** What an apply command or button would approve, and since when the report has shown that. */
export const pendingApproval = approval.extend({ stack: z.string(), at: z.string() });
export type PendingApproval = z.infer<typeof pendingApproval>;

/** The last write of a report that is kept up to date while an apply goes on. */
const publication = z.object({ digest: z.string(), count: z.number(), at: z.number(), outcome: z.string().optional() });
export type Publication = z.infer<typeof publication>;

const pullRecord = z.object({
  plan: recomputable(pullRequestPlan),
  /** When the comment first named the plan's head. */
  namedAt: z.string().optional(),
  /** The deletes and replaces that the comment names for this head. Merging after `at` approves them. */
  shown: z
    .object({
      head: z.string(),
      destructiveChanges: z.array(
        destructiveChange.extend({
          stack: z.string(),
          at: z.string(),
          /** Since when the comment has named it without a break, if it did so for an earlier head. */
          since: z.string().optional(),
        }),
      ),
    })
    .optional(),
  /** The commit of a fork that a writer asked to have planned. */
  permitted: z.string().optional(),
  /** The branch's last sequence when the plan was made, and how often merges have caused a new one for this head. */
  sequence: recomputable(z.number()),
  refreshes: recomputable(z.number()),
  /** When the plan is made again without being asked for, by Lockstep's clock. */
  replanAt: recomputable(z.number()),
  commentId: recomputable(z.number()),
  /** A check that was started and has no conclusion yet. */
  openCheck: recomputable(z.object({ id: z.number(), head: z.string() })),
  lastPublished: recomputable(publication),
  pendingApprovals: z.array(pendingApproval).optional(),
  /** Comments whose commands were carried out, so that a repeated webhook does not repeat them. */
  handled: z.array(z.number()).optional(),
  /** By comment, the replies that GitHub has not taken yet. An empty one stands for a reaction alone. */
  outbox: recomputable(z.record(z.string(), z.string())),
});
export type PullRecord = z.infer<typeof pullRecord>;

const reportNames = {
  plan: 'review',
  lastPublished: 'edition',
  pendingApprovals: 'offers',
  'pendingApprovals.sequence': 'serial',
  'pendingApprovals.destructiveChanges': 'destructions',
};

export const pullCodec = new Codec({
  schema: pullRecord,
  storedAs: {
    ...reportNames,
    'shown.destructiveChanges': 'destructions',
    sequence: 'serial',
    handled: 'obeyed',
    outbox: 'owed',
  },
  remedy: 'Delete it, and comment /lockstep plan.',
});

const commitRecord = z.object({
  /** Of a merge queue's commit. */
  plan: recomputable(pullRequestPlan),
  check: recomputable(z.object({ id: z.number(), concluded: z.boolean() })),
  lastPublished: recomputable(publication),
  pendingApprovals: z.array(pendingApproval).optional(),
  deployments: recomputable(z.record(z.string(), z.object({ id: z.number(), state: z.string() }))),
});
export type CommitRecord = z.infer<typeof commitRecord>;

export const commitCodec = new Codec({
  schema: commitRecord,
  storedAs: reportNames,
  remedy: 'Delete it, and run the check again.',
});

const driftRecord = z.object({
  issue: recomputable(z.number()),
  /** A round that did not fit into one job: the stacks that are done, and those of them with drift or errors. */
  round: recomputable(z.object({ done: z.array(z.string()), findings: z.array(stackDrift) })),
});

export const driftCodec = new Codec({ schema: driftRecord, remedy: 'Delete it.' });

/** What the resync found on GitHub the last time, and so has enqueued if that was needed. */
const resyncRecord = z.object({
  /** The heads of the open pull requests, by number. */
  heads: recomputable(z.record(z.string(), z.string())),
  /** The same for those to the default branch, while the configured branch does not exist. */
  strays: recomputable(z.record(z.string(), z.string())),
  /** The comments with commands that were written since that time. */
  commands: recomputable(z.object({ since: z.string(), ids: z.array(z.number()) })),
  mergeGroups: recomputable(z.array(z.string())),
  clicks: recomputable(z.array(z.string())),
});
export type ResyncRecord = z.infer<typeof resyncRecord>;

export const resyncCodec = new Codec({ schema: resyncRecord, remedy: 'Delete it.' });
