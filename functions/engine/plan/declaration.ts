import pLimit from 'p-limit';
import { concurrency } from '../../kubernetes/api.ts';
import type { StatusError } from '../../kubernetes/failures.ts';
import { mayBeReplaced, replaceAnnotation, unheededDirectives } from '../../model/annotations.ts';
import type { LiveObject, ObjectId } from '../../model/object.ts';
import { idOf, nameOf } from '../../model/object.ts';
import type { Change, FieldChange } from '../../model/plan.ts';
import { type Declared, hasSecrets } from '../declared.ts';
import { isAsLastWritten } from '../digests.ts';
import { hasTtl, whyTerminating } from '../health/readiness.ts';
import { holdsData } from '../prerequisites.ts';
import type { ObjectProblem } from '../status-errors.ts';
import { problemAt, sharedProblem, stepsOf } from '../status-errors.ts';
import { changeOf, type Declaration } from '../task.ts';
import { attributeFields, causeOf, isAsLastApplied } from './causes.ts';
import { otherClaims, rivalClaim } from './claims.ts';
import { whyNotReplaceable } from './contents.ts';
import { describeChange, restartsPods, withUnknowns } from './describe.ts';
import type { ObservedObject } from './observe.ts';
import { type Preview, previewCreate, previewUpdate } from './preview.ts';
import type { Planning } from './request.ts';

export type Proposal =
  /** With a `statusError`, the task stands only if the same change supplies what the server missed. */
  { task: Declaration; statusError?: StatusError } | { problem: ObjectProblem; onlyRepairs: boolean };

/** In the order of `declared`. */
export async function planDeclarations(
  planning: Planning,
  declared: Declared[],
  observedOf: (id: ObjectId) => ObservedObject,
): Promise<Proposal[]> {
  const others = await planning.siblings.planned();
  const limit = pLimit(concurrency);
  const proposals = declared.map((each) => {
    const observed = observedOf(each.id);
    const kept = others.stackOf(each.id, planning.stack.name) ? undefined : keepUntouched(each, observed);
    return kept ?? limit(planDeclaration, planning, each, observed);
  });
  return Promise.all(proposals).finally(() => limit.clearQueue());
}

/** Most objects are as the last apply left them, in Git and in the cluster. They cost no call. */
function keepUntouched(declared: Declared, observed: ObservedObject): Proposal | undefined {
  if (observed.found !== 'ours' || !observed.entry || observed.pending || observed.goesWith) return undefined;
  const { live, entry } = observed;
  const { uid, deletionTimestamp } = live.object.metadata;
  if (deletionTimestamp || !isAsLastWritten(declared, live.object, entry)) return undefined;
  return { task: { type: 'keep', change: changeOf(declared.id, { action: 'unchanged', uid }), declared, live } };
}

async function planDeclaration(planning: Planning, declared: Declared, observed: ObservedObject): Promise<Proposal> {
  const { entry } = observed;
  const rival = await rivalClaim(planning, declared, observed);
  if (rival && 'conflict' in rival) return { problem: sharedProblem(declared, rival.conflict), onlyRepairs: false };
  if (rival) {
    const notes = [`A later commit has moved it to the stack ${rival.movedTo}.`];
    return { task: { type: 'keep', change: changeOf(declared.id, { action: 'unchanged', notes }), declared } };
  }

  const live = observed.found === 'nothing' ? undefined : observed.live;
  const base = changeOf(declared.id, { action: 'unchanged', uid: live?.object.metadata.uid });
  const leaving = observed.goesWith ?? (live?.object.metadata.deletionTimestamp ? live.object : undefined);
  const onlyRepairs = isAsLastApplied(declared, observed);
  if (onlyRepairs && (!live || leaving) && hasTtl(declared.object) && !entry?.rollout?.failed) {
    return { task: { type: 'keep', change: { ...base, notes: ['It ran, and its TTL removed it.'] }, declared } };
  }

  const cause = causeOf(planning, observed, onlyRepairs);
  const warnings = unheededDirectives(declared.object).map((directive) => `Lockstep does not follow ${directive}.`);
  const change: Change = { ...base, cause, source: declared.manifest.placeOf(), warnings };
  const put = { type: 'put', declared, live, onlyRepairs, adopting: false } as const;

  if (!live || leaving) {
    const preview = leaving ? undefined : await previewCreate(planning, declared);
    const notes = leaving ? [whyCreatedLater(leaving, observed)] : [];
    const fields = describeChange(undefined, declared.object, declared.sensitivity);
    return withPreview({ ...put, change: { ...change, action: 'create', fields, notes } }, preview);
  }

  const adopting = observed.found !== 'ours';
  const preview = await previewUpdate(planning, declared, live.object, adopting);
  const after = withUnknowns(preview.after, [declared.object, live.object]);
  const { fields, unedited } = await attributeFields(planning, observed, live.object, after);
  const move = observed.found === 'theirs' && { movesFrom: observed.owner.stack };
  const notes = move ? [`It moves here from the stack ${move.movesFrom}.`] : [];
  const edit = {
    ...change,
    ...move,
    fields,
    notes,
    warnings: [...warnings, ...(adopting ? otherClaims(live.object) : [])],
  };

  if (preview.verdict === 'immutable') {
    const culprit = culpritOf(preview.fields, fields);
    if (!mayBeReplaced(declared.object) && !declared.manifest.isPerRevision) {
      const remedy = `Undo the change, or add the annotation ${replaceAnnotation}: allow to delete the object and create it again.`;
      return {
        problem: problemAt(declared, `${culprit} cannot change once the object exists. ${remedy}`, culprit),
        onlyRepairs,
      };
    }
    const obstacle = await whyNotReplaceable(planning, live.object);
    if (obstacle)
      return {
        problem: problemAt(declared, `${culprit} cannot change in place, and ${obstacle}`, culprit),
        onlyRepairs,
      };
    notes.push(`${culprit} cannot change in place.`);
    if (holdsData(declared.id)) edit.warnings.push('All that it holds is lost.');
    return {
      task: {
        type: 'replace',
        change: { ...edit, action: 'replace', needsApproval: true },
        declared,
        live,
        after,
        unedited,
      },
      statusError: preview.statusError,
    };
  }

  const restarts = restartsPods(live.object, after) && { restartsPods: true as const };
  const changed: Change = { ...edit, ...restarts, action: adopting ? 'adopt' : 'update' };
  // With nothing to show it is still written, which settles who owns its fields and renews its digests.
  const displaces = preview.verdict === 'accepted' ? preview.displaces : undefined;
  return withPreview(
    { ...put, adopting, displaces, after, unedited, change: adopting || fields.length > 0 ? changed : base },
    preview,
  );
}

function whyCreatedLater(leaving: LiveObject, { goesWith }: ObservedObject): string {
  if (!goesWith) return `${whyTerminating(leaving)} It is created again once it is gone.`;
  return `${nameOf(idOf(goesWith))} is being deleted, so Lockstep creates this object only after that is recreated.`;
}

function withPreview(task: Declaration, preview: Preview | undefined): Proposal {
  if (preview?.verdict === 'refused') return { task, statusError: preview.statusError };
  if (preview?.verdict === 'unserved')
    task.change.notes.push('Not checked yet: its CustomResourceDefinition comes with this change.');
  if (preview?.verdict === 'accepted') {
    const isSafe = (warning: string) => !hasSecrets(task.declared) || /^\S+ \S+ is deprecated in v/.test(warning);
    task.change.warnings.push(...preview.warnings.filter(isSafe));
  }
  return { task };
}

// These may change where the server only says that something in `spec` may not.
const mutableInSpec = ['replicas', 'ordinals', 'template', 'updateStrategy', 'minReadySeconds', 'revisionHistoryLimit'];

/** The server often blames just `spec`, or nothing. Our own diff knows which field below it changed. */
function culpritOf(blamed: string[], fields: FieldChange[]): string {
  const exact = blamed.find(
    (field) => stepsOf(field).length > 1 || ['data', 'binaryData', 'roleRef', 'type'].includes(field),
  );
  if (exact) return exact;
  const changed = fields
    .map(({ path }) => path.filter((step) => typeof step === 'string'))
    .filter(([top]) => top !== 'metadata');
  const names = changed
    .filter(([, second = '']) => !mutableInSpec.includes(second))
    .map((path) => path.slice(0, 2).join('.'));
  return [...new Set(names)].join(' or ') || (blamed[0] ?? 'spec');
}
