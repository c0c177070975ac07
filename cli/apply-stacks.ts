import pMap from 'p-map';
import type { Freeze } from '../functions/config/freezes.ts';
import type { Stack } from '../functions/config/stacks.ts';
import { decide, shutGates } from '../functions/controller/stack/decide.ts';
import type { GateFacts, Stops } from '../functions/controller/stack/gates/gate.ts';
import { unheld } from '../functions/controller/stack/gates/gate.ts';
import { stopsOn, stopsOnOldOwners } from '../functions/controller/stack/stops.ts';
import { unapplied } from '../functions/engine/apply/apply.ts';
import type { Siblings } from '../functions/engine/siblings.ts';
import { InputError, messageOf } from '../functions/model/errors.ts';
import { nameOf } from '../functions/model/object.ts';
import { addsInNewNamespace, hasChanges, oldOwnersIn, type Pause, type StackPlan } from '../functions/model/plan.ts';
import { remember } from '../functions/model/remember.ts';
import type { RunStart, StackResult } from '../functions/model/run.ts';
import { describeGate } from '../functions/report/holds.ts';
import { few } from '../functions/report/text.ts';
import { approving, destructiveChangesIn, failedOutcome, runStack, summarize } from '../functions/stacks/apply.ts';
import { dropAdopted } from '../functions/stacks/forget.ts';
import { recordHistory } from '../functions/stacks/history.ts';
import { pauseFromTerminal, pinOn } from '../functions/stacks/pauses.ts';
import { type Person, stopIfInterrupted, whenClaimed } from '../functions/stacks/when-claimed.ts';
import type { Workspace } from '../functions/stacks/workspace.ts';
import { inOrder, predecessors } from './apply-order.ts';
import { freezesFor, whyRefused } from './gates.ts';

const stacksAtOnce = 8;

interface LocalApply {
  person: Person;
  waitForHealth: boolean;
  ignorePause: boolean;
  /** Why the apply may pass a freeze, a pin and a failed dependency. */
  override?: string;
  /** The plans that the person agreed to. Without them, all that is planned is approved. */
  agreed?: StackPlan[];
  /** Gets each plan just before it is carried out. */
  onPlan?(plan: StackPlan): void;
}

export function isSuccess({ changes, errors }: StackResult): boolean {
  return errors.length === 0 && changes.every(({ action, result }) => action === 'unchanged' || result === 'applied');
}

/** Applies several of a folder's stacks at once, each after those that it depends on or needs. */
export async function applyStacks(workspace: Workspace, stacks: Stack[], options: LocalApply): Promise<StackResult[]> {
  const siblingsOn = workspace.siblings(stacks, undefined, options.person.signal);
  const branch = await workspace.store.branch.tryGet();
  const freezes = freezesFor(workspace, branch);
  const agreement = options.agreed && agreementTo(options.agreed);
  const dependedOn = new Set(stacks.flatMap(({ dependsOn }) => dependsOn));
  const ordered = inOrder(stacks);
  const before = await predecessors(ordered, siblingsOn, workspace.store);
  const byName = new Map(stacks.map((stack) => [stack.name, stack]));
  const started = new Map<string, Promise<StackResult>>();
  const start = (stack: Stack) => remember(started, stack.name, () => inTurn(stack));

  async function inTurn(stack: Stack): Promise<StackResult> {
    const resultsOf = (names: string[] = []) => Promise.all(names.flatMap((name) => byName.get(name) ?? []).map(start));
    await resultsOf(before.get(stack.name));
    const failed = (await resultsOf(stack.dependsOn)).filter((result) => !isSuccess(result) || result.suspended);
    // One stack's failure must not cost the results of the others.
    return applyOrRefuse(
      stack,
      failed.map(({ name }) => name),
    ).catch((error) => failedOutcome(stack, error).result);
  }

  async function applyOrRefuse(stack: Stack, failed: string[]): Promise<StackResult> {
    stopIfInterrupted(options.person);
    const [stops, pin] = await Promise.all([
      stopsOn(workspace.store, stack, freezes),
      branch && pinOn(workspace.store, stack.name),
    ]);
    // A folder has no history, and running the command is the approval.
    const facts = { ...unheld, ...stops, pin, mode: stack.apply, waitingFor: failed, isApproved: true };
    const decision = decide({ newest: withFlags(facts, options) });
    if (decision.do === 'wait')
      return onlyPlan(workspace, stack, `Not applied: ${whyRefused(decision.reason, stack.name)}`);
    const waitForHealth = options.waitForHealth || dependedOn.has(stack.name);
    const siblings = siblingsOn(stack.cluster);
    return applyOne(workspace, stack, { siblings, facts, freezes, agreement }, { ...options, waitForHealth });
  }

  const results = await pMap(ordered, start, { concurrency: stacksAtOnce });
  for (const { name, changes, warnings } of results) {
    if (!changes.some(({ action, result }) => action === 'forget' && result === 'applied')) continue;
    await dropAdopted(workspace.store, name, options.person).catch((error) =>
      warnings.push(`Its state still lists objects that have moved, until the next apply: ${messageOf(error)}`),
    );
  }
  return results;
}

/** Removes the holds that the person's flags pass. The pause from an earlier hotfix never stops an apply. */
function withFlags(
  facts: GateFacts,
  { ignorePause, override }: Pick<LocalApply, 'ignorePause' | 'override'>,
): GateFacts {
  const heeded = <Each extends Stops>(stops: Each) =>
    ignorePause || stops.pause?.hotfix ? { ...stops, pause: undefined } : stops;
  const pin = override ? undefined : facts.pin;
  return { ...heeded(facts), oldOwners: facts.oldOwners?.map(heeded), pin, isOverridden: Boolean(override) };
}

async function onlyPlan(workspace: Workspace, stack: Stack, refusal: string): Promise<StackResult> {
  const plan = await workspace.planOne(stack);
  const errors = hasChanges(plan) ? [...plan.errors, { message: refusal }] : plan.errors;
  return unapplied({ ...plan, errors });
}

async function applyOne(
  workspace: Workspace,
  stack: Stack,
  {
    siblings,
    facts,
    freezes,
    agreement,
  }: { siblings: Siblings; facts: GateFacts; freezes: Freeze[]; agreement?: Agreement },
  options: LocalApply,
): Promise<StackResult> {
  const { store } = workspace;
  const { person, waitForHealth } = options;
  const start: RunStart = { by: person.name, startedAt: new Date(store.clock.now()).toISOString() };
  const approve = async (plan: StackPlan) => {
    options.onPlan?.(plan);
    const all = { ...facts, oldOwners: await stopsOnOldOwners(store, stack, oldOwnersIn(plan), freezes) };
    const [shut] = shutGates(withFlags(all, options));
    if (shut) throw new InputError(`Not applied: ${whyRefused(shut.reason, stack.name)}`);
    const passed = shutGates(withFlags(all, { ignorePause: false })).map(({ reason }) => describeGate(reason));
    if (passed.length > 0) start.override = { by: person.name, reason: options.override ?? '--ignore-pause', passed };
    if (agreement) refuseUnseenAdoptions(plan, agreement);
    const seen = agreement ? agreement.plans.get(stack.name) : plan;
    return approving(destructiveChangesIn(seen?.changes ?? []));
  };

  const pause = await pauseService(workspace, stack, person);
  const heeds = ({ at, hotfix }: Pause) => !hotfix && at !== pause?.at;
  const outcome = await whenClaimed(store, stack.name, person, (claim) =>
    runStack(workspace, stack, { claim, siblings, signal: person.signal, waitForHealth, heeds, approve }),
  ).catch((error) => failedOutcome(stack, error));
  const { result, interruption } = outcome;

  const run = summarize(outcome, start, store.clock.now());
  if (
    outcome.hasWritten ||
    Object.keys(run.applied).length > 0 ||
    result.changes.some(({ result }) => result === 'unknown')
  ) {
    await recordHistory(store, result, run).catch((error) =>
      result.warnings.push(`History was not written: ${messageOf(error)}`),
    );
  }
  const stopped = interruption
    ? [{ message: `${interruption} State holds what the cluster confirmed. Apply again to go on.` }]
    : [];
  return { ...result, errors: [...result.errors, ...stopped], pause };
}

type Agreement = ReturnType<typeof agreementTo>;

function agreementTo(plans: StackPlan[]) {
  const seen = plans.flatMap(({ changes }) => changes);
  return {
    plans: new Map(plans.map((plan) => [plan.name, plan])),
    uids: new Set(seen.map(({ uid }) => uid)),
    namespaces: seen.filter(({ kind }) => kind === 'Namespace'),
  };
}

/** An adoption can remove a stranger's fields, so it needs the person's agreement for this very object. */
function refuseUnseenAdoptions({ changes }: StackPlan, { uids, namespaces }: Agreement): void {
  const unseen = changes.filter(
    (change) => change.action === 'adopt' && !uids.has(change.uid) && !addsInNewNamespace(change, namespaces),
  );
  if (unseen.length === 0) return;
  throw new InputError(
    `Someone else created ${few(unseen, 5, nameOf)} after the plan that you agreed to, so this stack was not applied. Apply again to see the new plan.`,
  );
}

/** The service would undo a hotfix with its next run. Pausing also stops one that holds the lease now. */
async function pauseService({ store }: Workspace, { name }: Stack, person: Person): Promise<Pause | undefined> {
  const [existing, state] = await Promise.all([store.pauseOn(name), store.states.read(name)]);
  if (!state?.repository) return existing;
  // The pause gets a new time and no end, so that neither an earlier resume nor an expiry undoes this hotfix.
  const at = new Date(store.clock.now()).toISOString();
  const asked: Pause = {
    ...(existing ?? { by: person.name, reason: 'Applied from a terminal', hotfix: true }),
    at,
    until: undefined,
  };
  const [paused] = await pauseFromTerminal(store, [name], asked);
  person.log.info(
    `The service manages ${name}, so it is now paused. Merge the same change, and then run: lockstep resume ${name}`,
  );
  return paused?.pause;
}
