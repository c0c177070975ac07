import pLimit from 'p-limit';
import { concurrency } from '../../kubernetes/api.ts';
import type { Refusal } from '../../kubernetes/failures.ts';
import { mayBeReplaced, replaceAnnotation, unheededDirectives } from '../../model/annotations.ts';
import type { Problem } from '../../model/errors.ts';
import type { ObjectId } from '../../model/object.ts';
import type { Change, FieldChange } from '../../model/plan.ts';
import { type Declared, hasSecrets } from '../declared.ts';
import { holdsSecretsOf, isAsLastWritten, liveDigestOf } from '../digests.ts';
import { hasTtl, whyLingering } from '../health/readiness.ts';
import { holdsData } from '../prerequisites.ts';
import { problemAt, stepsOf } from '../status-errors.ts';
import { changeOf, type Declaration } from '../task.ts';
import { otherClaims, rivalClaim } from './claims.ts';
import { whyNotReplaceable } from './contents.ts';
import { describeChange, restartsPods, withUnknowns } from './describe.ts';
import { isEdited, type Standing } from './observe.ts';
import { type Preview, previewCreate, previewUpdate } from './preview.ts';
import type { Planning } from './request.ts';

export type Verdict =
  /** With a refusal, the task stands only if the same change supplies what the server missed. */
  { task: Declaration; refusal?: Refusal } | { problem: Problem; onlyRepairs: boolean };

/** In the order of `declared`. */
export async function planDeclarations(
  planning: Planning,
  declared: Declared[],
  standingOf: (id: ObjectId) => Standing,
): Promise<Verdict[]> {
  const others = await planning.neighbours.planned();
  const limit = pLimit(concurrency);
  const verdicts = declared.map((each) => {
    const standing = standingOf(each.id);
    const kept = others.stackOf(each.id, planning.stack.name) ? undefined : keepUntouched(each, standing);
    return kept ?? limit(planDeclaration, planning, each, standing);
  });
  return Promise.all(verdicts).finally(() => limit.clearQueue());
}

/** Most objects are as the last apply left them, in Git and in the cluster. They cost no call. */
function keepUntouched(declared: Declared, standing: Standing): Verdict | undefined {
  if (standing.found !== 'ours' || !standing.entry || standing.pending) return undefined;
  const { live, entry } = standing;
  const { uid, deletionTimestamp } = live.object.metadata;
  if (deletionTimestamp || !isAsLastWritten(declared, live.object, entry)) return undefined;
  return { task: { type: 'keep', change: changeOf(declared.id, { action: 'unchanged', uid }), declared, live } };
}

async function planDeclaration(planning: Planning, declared: Declared, standing: Standing): Promise<Verdict> {
  const { entry } = standing;
  const rival = await rivalClaim(planning, declared, standing);
  if (rival) return { problem: problemAt(declared, rival), onlyRepairs: false };

  const live = standing.found === 'nothing' ? undefined : standing.live;
  const base = changeOf(declared.id, { action: 'unchanged', uid: live?.object.metadata.uid });
  const leaving = live?.object.metadata.deletionTimestamp && live.object;
  const onlyRepairs = isAsLastApplied(declared, standing);
  if (onlyRepairs && (!live || leaving) && hasTtl(declared.object) && !entry?.rollout?.failed) {
    return { task: { type: 'keep', change: { ...base, notes: ['It ran, and its TTL removed it.'] }, declared } };
  }

  const cause = causeOf(planning, standing, onlyRepairs);
  const warnings = unheededDirectives(declared.object).map((directive) => `Lockstep does not follow ${directive}.`);
  const change: Change = { ...base, cause, source: declared.manifest.placeOf(), warnings };
  const put = { type: 'put', declared, live, onlyRepairs, adopting: false } as const;

  if (!live || leaving) {
    const preview = leaving ? undefined : await previewCreate(planning, declared);
    const notes = leaving ? [`${whyLingering(leaving)} It is created again once it is gone.`] : [];
    const fields = describeChange(undefined, declared.object, declared.sensitivity);
    return withPreview({ ...put, change: { ...change, action: 'create', fields, notes } }, preview);
  }

  const adopting = standing.found !== 'ours';
  const preview = await previewUpdate(planning, declared, live.object, adopting);
  const after = withUnknowns(preview.after, [declared.object, live.object]);
  const fields = describeChange(live.object, after, standing.sensitivity);
  const notes = standing.found === 'theirs' ? [`It moves here from the stack ${standing.owner.stack}.`] : [];
  const edit = { ...change, fields, notes, warnings: [...warnings, ...(adopting ? otherClaims(live.object) : [])] };

  if (preview.verdict === 'immutable') {
    const culprit = culpritOf(preview.fields, fields);
    if (!mayBeReplaced(declared.object)) {
      const wayOut = `Undo the change, or add the annotation ${replaceAnnotation}: allow to delete the object and create it anew.`;
      return {
        problem: problemAt(declared, `${culprit} cannot change once the object exists. ${wayOut}`, culprit),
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
      task: { type: 'replace', change: { ...edit, action: 'replace', needsApproval: true }, declared, live },
      refusal: preview.refusal,
    };
  }

  const restarts = restartsPods(live.object, after) && { restartsPods: true as const };
  const changed: Change = { ...edit, ...restarts, action: adopting ? 'adopt' : 'update' };
  // With nothing to show it is still written, which settles who owns its fields and renews its digests.
  return withPreview({ ...put, adopting, change: adopting || fields.length > 0 ? changed : base }, preview);
}

function withPreview(task: Declaration, preview: Preview | undefined): Verdict {
  if (preview?.verdict === 'refused') return { task, refusal: preview.refusal };
  if (preview?.verdict === 'unserved')
    task.change.notes.push('Not checked yet: its CustomResourceDefinition comes with this change.');
  if (preview?.verdict === 'accepted') {
    const isSafe = (warning: string) => !hasSecrets(task.declared) || /^\S+ \S+ is deprecated in v/.test(warning);
    task.change.warnings.push(...preview.warnings.filter(isSafe));
  }
  return { task };
}

function causeOf({ baseline }: Planning, standing: Standing, onlyRepairs: boolean): Change['cause'] {
  if (baseline && isEdited(standing)) return 'edit';
  if (onlyRepairs) return 'drift';
  return baseline ? 'backlog' : 'edit';
}

/** Whether Git still says what was last applied. */
function isAsLastApplied(declared: Declared, standing: Standing): boolean {
  const digests = standing.entry?.digests;
  if (digests?.manifest !== declared.digest) return false;
  if (standing.found !== 'ours') return true;
  // No digest covers a secret value. One that differs was changed in Git, unless someone has touched the live object.
  const live = standing.live.object;
  return holdsSecretsOf(declared, live) || digests.live !== liveDigestOf(declared, live);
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
