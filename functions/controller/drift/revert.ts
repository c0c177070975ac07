import { timings } from '../../config/timings.ts';
import { Interrupted } from '../../engine/apply/context.ts';
import { type CorrectionResult, touchedFields } from '../../model/drift.ts';
import { TransientError } from '../../model/errors.ts';
import { keyOf } from '../../model/object.ts';
import type { Change, StackPlan } from '../../model/plan.ts';
import { approving, type Outcome, runStack, summarize } from '../../stacks/apply.ts';
import { recordHistory } from '../../stacks/history.ts';
import { targetOf } from '../../store/branch.ts';
import { withClaim } from '../../store/claim.ts';
import type { CorrectionRequest } from '../../store/corrections.ts';
import { attemptsBeforeNotice, type Using } from '../context.ts';
import { askGates } from './holds.ts';
import { type AppliedStack, appliedStack, correctsItself, findFights, type Tip } from './observe.ts';

type Context = Using<'config' | 'settings' | 'store' | 'revisions' | 'limit' | 'attempt'>;

/** Puts a stack's drifted objects back to its applied commit, and records that. Undefined if the drift check no longer wants it. */
export async function revertDrift(
  context: Context,
  name: string,
  { by, override }: CorrectionRequest,
): Promise<CorrectionResult | undefined> {
  const { store, revisions, attempt } = context;
  const startedAt = new Date(store.clock.now()).toISOString();
  const nothing = { startedAt, reverted: [], errors: [], left: 0 };
  const branch = await store.branch.read();
  const workspace = (await revisions.find(branch?.lastValidCommit))?.workspace;
  const declared = workspace?.find(name);
  const applied = workspace && declared && (await appliedStack(context, { branch, workspace }, declared));
  if (!applied) return { ...nothing, hold: 'It has applied no commit that the branch still has.' };
  if (!by && !correctsItself(declared, applied)) return undefined;

  const ask = () => askGates(store, branch, declared, { isOverridden: override !== undefined });
  const { hold, passed } = await ask();
  if (hold) return { ...nothing, hold };

  let drifted: Change[] = [];
  const choose = async (plan: StackPlan) => {
    // Another worker may have moved the stack on before this one had the lease.
    const [now, again] = await Promise.all([appliedStack(context, { branch, workspace }, declared), ask()]);
    if (now?.push.commit !== applied.push.commit || again.hold) throw new Interrupted('The stack has moved on.');
    drifted = plan.changes.filter(({ cause }) => cause === 'drift');
    const contested = new Set(by ? [] : (await findFights(context, name, drifted)).map(keyOf));
    return (change: Change) => !contested.has(keyOf(change));
  };
  const outcome = await run(context, { branch, workspace }, applied, choose);

  const { result, interruption } = outcome;
  const { commit } = applied.push;
  const done = result.changes.filter((change) => change.result === 'applied' && change.action !== 'unchanged');
  const reverted = done.flatMap(touchedFields);
  const transientCause = interruption ?? (result.retryable && result.errors.at(-1)?.message);
  if (transientCause && !outcome.hasWritten && attempt.failures < attemptsBeforeNotice)
    throw new TransientError(transientCause);

  if (outcome.hasWritten) {
    const audit = by && override && passed.length > 0 ? { override: { by, reason: override, passed } } : {};
    const correction = by ? { reverted } : { reverted, isAutomatic: true as const };
    const start = { commit, by: by ?? 'Lockstep', startedAt, ...audit };
    await recordHistory(store, result, { ...summarize(outcome, start, store.clock.now()), correction });
  }
  const errors = interruption ? [...result.errors, { message: interruption }] : result.errors;
  return { startedAt, commit, cluster: declared.cluster, reverted, errors, left: drifted.length - done.length, passed };
}

function run(
  { store, settings, limit }: Context,
  tip: Tip,
  { workspace, stack, push }: AppliedStack,
  corrects: (plan: StackPlan) => Promise<(change: Change) => boolean>,
): Promise<Outcome> {
  const claimant = { name: 'The service (correcting drift)', repository: settings.name };
  const source = async () => ({ workspace: tip.workspace, outOfSync: await store.schedule.outOfSyncStacks() });
  const isBehind = push.sequence !== targetOf(tip.branch, stack.name)?.sequence;
  return withClaim(store, stack.name, claimant, (claim) =>
    runStack(workspace, stack, {
      claim,
      siblings: { ...workspace.siblings([], source)(stack.cluster), isBehind },
      killedAt: limit.enforced ? limit.deadline : undefined,
      stopAt: limit.deadline - timings.windDown,
      signal: limit.signal,
      // A wait would delay the next merge. The drift check that follows reads the health.
      waitForHealth: false,
      heeds: () => true,
      approve: async () => approving([]),
      corrects,
    }),
  );
}
