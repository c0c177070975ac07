import pMap from 'p-map';
import { concurrency } from '../../kubernetes/api.ts';
import type { Manifest } from '../../model/object.ts';
import type { Change } from '../../model/plan.ts';
import type { HookRound } from '../../store/stack-state.ts';
import type { Declared } from '../declared.ts';
import { holdsSecretsOf, shortHash } from '../digests.ts';
import { hookOf, isSkipped, phases, phasesOf } from '../hooks.ts';
import { sharedProblem } from '../status-errors.ts';
import type { HookForm } from '../task.ts';
import { changeOf, type Declaration, isRecreated, isSubstantial, type RunHook } from '../task.ts';
import { rivalClaim } from './claims.ts';
import type { Proposal } from './declaration.ts';
import { describeChange } from './describe.ts';
import { checkCreate } from './dry-run.ts';
import { isEdited, type ObservedObject } from './observe.ts';
import { releaseOf } from './releases.ts';
import type { Planning } from './request.ts';

/** `others` are the proposals for the objects that are not hooks. */
export async function planHooks(
  planning: Planning,
  all: Map<string, ObservedObject>,
  others: Proposal[],
): Promise<{ round?: HookRound; proposals: Proposal[] }> {
  const observedObjects = [...all.values()];
  const hooks = observedObjects.flatMap((observed) =>
    observed.declared?.hook ? { observed, declared: observed.declared } : [],
  );
  if (hooks.length === 0) return { proposals: [] };
  const due = roundFor(
    planning,
    observedObjects,
    others.flatMap((proposal) => ('task' in proposal ? proposal.task : [])),
  );
  const round = planning.skipsHooks ? { ...due, done: [...phases] } : due;
  const cause = !planning.baseline || observedObjects.some(isEdited) ? 'edit' : 'backlog';
  const proposals = await pMap(hooks, (hook) => planHook(planning, hook, round, cause), { concurrency });
  return { round, proposals };
}

/** Hooks run once for each output of a stack. This is the round that is open, or else the one that would begin. */
function roundFor({ state, cluster }: Planning, observedObjects: ObservedObject[], others: Declaration[]): HookRound {
  const digests = observedObjects.flatMap(({ declared }) => declared?.digest ?? []).sort();
  const output = shortHash(digests.join());
  const last = state?.hooks;
  const isOpen = last !== undefined && last.done.length < phases.length;
  // No digest covers a secret value.
  const isEdit = (task: Declaration) =>
    task.type === 'replace' || (task.type === 'put' && !task.onlyRepairs && task.change.action === 'update');
  const isStaleHook = (each: ObservedObject) =>
    each.found === 'ours' &&
    each.declared?.hook &&
    each.declared.otherForms.length === 0 &&
    phasesOf(each.declared.hook, false).length > 0 &&
    !holdsSecretsOf(each.declared, each.live.object);
  const editsSecret =
    others.some((task) => isEdit(task) && task.declared.sensitivity.guards(task.declared.object)) ||
    observedObjects.some(isStaleHook);
  if (last?.output === output && (isOpen || !editsSecret)) return last;

  const manifests = observedObjects.flatMap(({ declared }) => (declared?.hook ? declared.digest : []));
  const round = {
    manifests,
    id: cluster.clock.randomId(),
    output,
    install: last?.install === true && !last.done.includes('post'),
    done: [],
  };
  if (last) return round;
  const isInstalled = observedObjects.some(
    (each) =>
      each.declared && !each.declared.hook && each.found !== 'nothing' && (each.id.namespace !== '' || releaseOf(each)),
  );
  if (!isInstalled) return { ...round, install: true };
  // Taking over what runs already is no install, and no upgrade either unless it changes something.
  const isTakeOver = others.length > 0 && others.every(({ type }) => type !== 'keep');
  return isTakeOver && !others.some(isSubstantial) ? { ...round, done: [...phases] } : round;
}

async function planHook(
  planning: Planning,
  { declared: last, observed }: { declared: Declared; observed: ObservedObject },
  round: HookRound,
  cause: Change['cause'],
): Promise<Proposal> {
  const forms = [...last.otherForms, last].filter((form): form is HookForm => form.hook !== undefined);
  const due = new Map(
    phases.flatMap((phase) => {
      const form = forms.findLast(({ hook }) => phasesOf(hook, round.install).includes(phase));
      return form && !round.done.includes(phase) ? [[phase, form] as const] : [];
    }),
  );
  // The plan shows the form that stays.
  const declared = [...due.values()].at(-1) ?? last;
  const live = observed.found === 'nothing' ? undefined : observed.live;
  const what = `A ${forms.flatMap(({ hook }) => hook.events).join(', ')} hook.`;
  const change = changeOf(declared.id, { action: 'unchanged', uid: live?.object.metadata.uid, notes: [what] });
  const task: RunHook = { type: 'hook', change, declared: last, due, live };
  if (due.size === 0) return { task };

  const rival = await rivalClaim(planning, declared, observed);
  if (rival && 'conflict' in rival) return { problem: sharedProblem(declared, rival.conflict), onlyRepairs: false };
  if (rival) return { task: { ...task, due: new Map() } };
  const isAsLastRun =
    planning.state?.hooks?.manifests.includes(last.digest) && !declared.sensitivity.guards(declared.object);
  Object.assign(change, {
    action: !live ? 'create' : isRecreated(declared) ? 'replace' : 'update',
    cause,
    source: declared.manifest.placeOf(),
    fields: isAsLastRun ? [] : describeChange(observed.earlier?.object, declared.object, observed.sensitivity),
    notes: [
      `${what} It runs because the stack's output changes.`,
      ...(isAsLastRun ? ['Its own manifest has not changed.'] : []),
    ],
  });
  // Calling an object a hook must not be a way to destroy it unseen.
  if (live && !hookOf(live.object) && (isRecreated(declared) || declared.hook?.deleteOnSuccess))
    Object.assign(change, { action: 'replace', needsApproval: true });
  return { task, statusError: declared.served ? await checkCreate(planning, declared) : undefined };
}

export function skippedHooks(manifests: Manifest[]): string[] {
  const skipped = manifests
    .filter(isSkipped)
    .map(({ object }) => `${object.kind}/${object.metadata.name} (${hookOf(object)?.events.join(', ')})`);
  return skipped.length > 0 ? [`Lockstep does not run these hooks: ${skipped.join(', ')}.`] : [];
}
