import { isApplyBroken, isSchemaMismatch, isStatusError, type StatusError } from '../../kubernetes/failures.ts';
import type { Path } from '../../model/json.ts';
import { removeAt } from '../../model/json.ts';
import type { KubeObject, LiveObject } from '../../model/object.ts';
import type { Attempt } from '../../ports/retry.ts';
import { retry } from '../../ports/retry.ts';
import { isMisshapen, mayRewriteHelp, strategyFor, withManagers } from '../apply-strategy.ts';
import type { Declared } from '../declared.ts';
import { withOwnerLabels } from '../owner-labels.ts';
import { prerequisiteOf } from '../prerequisites.ts';
import { dryRun, keepStatusError } from './dry-run.ts';
import { checkReplacement, replacementFor, soundsImmutable, staysHeadless, withDefaults } from './replacement.ts';
import type { Planning } from './request.ts';

const mostConflicts = 4;
const mostRivals = 8;

/** What the server says would come of writing one object. Where it cannot say, `after` is our own estimate. */
export type Preview = { after: KubeObject } & (
  | { verdict: 'accepted'; warnings: string[]; displaces?: Path }
  | { verdict: 'unserved' }
  | { verdict: 'refused'; statusError: StatusError }
  /**
   * The object is valid, but the live one cannot be turned into it. `fields` are as the server names them.
   * With a `statusError`, the new object lacks something that the same change may bring.
   */
  | { verdict: 'immutable'; fields: string[]; statusError?: StatusError }
);

export async function previewCreate(planning: Planning, declared: Declared): Promise<Preview> {
  const after = declared.object;
  if (!declared.served) return { verdict: 'unserved', after };
  const object = withOwnerLabels(after, planning.owner);
  let answer = await dryRun(planning, { verb: 'apply', resource: declared.resource, object });
  if (isApplyBroken(answer) && mayRewriteHelp(declared, answer))
    answer = betterOf(answer, await dryRun(planning, { verb: 'create', resource: declared.resource, object }));
  if (!isStatusError(answer)) return { verdict: 'accepted', warnings: answer.warnings, after };

  // The server stops at a missing Namespace before it validates. Elsewhere it still finds the manifest's own faults.
  if (/^namespaces ".*" not found/.test(answer.message)) {
    const elsewhere = { ...object, metadata: { ...object.metadata, namespace: 'default' } };
    const trial = await dryRun(planning, { verb: 'create', resource: declared.resource, object: elsewhere });
    if (isStatusError(trial, 422) && trial.causes.some(({ field }) => field))
      return { verdict: 'refused', statusError: trial, after };
  }
  return { verdict: 'refused', statusError: await withAllUnknownFields(planning, declared, answer), after };
}

export async function previewUpdate(
  planning: Planning,
  declared: Declared,
  read: LiveObject,
  adopting: boolean,
): Promise<Preview> {
  const { cluster, owner } = planning;
  const { resource } = declared;
  if (!declared.served) return { verdict: 'unserved', after: strategyFor(declared, read, owner, { adopting }).merged };

  const isConflict = (error: unknown, { retries }: Attempt) => isStatusError(error, 409) && retries < mostConflicts;
  return retry(cluster.clock, { when: isConflict, firstMs: 10 }, async ({ retries }): Promise<Preview> => {
    const live = (retries > 0 && (await cluster.get(resource, declared.id))?.object) || read;
    const managed = await withManagers(cluster, resource, live).catch(keepStatusError);
    if (isStatusError(managed)) return { verdict: 'refused', statusError: managed, after: declared.object };
    const { manifest, merged, rewrite, rivals } = strategyFor(declared, managed, owner, { adopting });
    const { resourceVersion: _precondition, ...metadata } = manifest.metadata;
    let answer = await dryRun(planning, { verb: 'apply', resource, object: { ...manifest, metadata } });
    if (mayRewriteHelp(declared, answer) || (rewrite && !isMisshapen(answer)))
      answer = betterOf(answer, await dryRun(planning, { verb: 'update', resource, object: merged }));

    if (!isStatusError(answer)) {
      if (staysHeadless(declared, live, adopting))
        return previewReplace(planning, declared, live, merged, ['spec.clusterIP']);
      return { verdict: 'accepted', warnings: answer.warnings, after: answer.object };
    }
    if (answer.status === 409 && retries < mostConflicts) throw answer;
    const displaced = answer.status === 422 && (await previewDisplacing(planning, declared, merged, rivals(), answer));
    if (displaced) return displaced;
    const blamed = answer.causes.map(({ field }) => field);
    if (soundsImmutable(declared, answer)) return previewReplace(planning, declared, live, merged, blamed);
    return { verdict: 'refused', statusError: await withAllUnknownFields(planning, declared, answer), after: merged };
  });
}

/** If both are refused, the apply's answer is the better one where it points at a mistake in the manifest. */
function betterOf<Answer>(ofApply: Answer, ofRewrite: Answer): Answer {
  return isMisshapen(ofApply) && isStatusError(ofRewrite) && ofRewrite.status !== 409 ? ofApply : ofRewrite;
}

/** Finds out whether the server accepts the object without one of the rival fields. Those that it names are tried first. */
async function previewDisplacing(
  planning: Planning,
  { resource }: Declared,
  merged: KubeObject,
  rivals: Path[],
  { message }: StatusError,
): Promise<Preview | undefined> {
  const isNamed = (path: Path) => Number(message.includes(String(path.at(-1))));
  for (const displaces of rivals.toSorted((a, b) => isNamed(b) - isNamed(a)).slice(0, mostRivals)) {
    const object = structuredClone(merged);
    removeAt(object, displaces);
    const answer = await dryRun(planning, { verb: 'update', resource, object });
    if (!isStatusError(answer))
      return { verdict: 'accepted', warnings: answer.warnings, after: answer.object, displaces };
  }
  return undefined;
}

/** Checks the new object before anything would be deleted for it. */
async function previewReplace(
  planning: Planning,
  declared: Declared,
  live: LiveObject,
  merged: KubeObject,
  fields: string[],
): Promise<Preview> {
  const replacement = replacementFor(declared, live, planning.owner);
  const statusError = await checkReplacement(planning, replacement);
  const lacksSomething =
    statusError && [403, 404].includes(statusError.status) && prerequisiteOf(declared, statusError);
  if (statusError && !lacksSomething) return { verdict: 'refused', statusError, after: merged };
  return { verdict: 'immutable', fields, statusError, after: (await withDefaults(planning, replacement)) ?? merged };
}

/** An apply names one unknown field of each map, and a strict create names them all. */
async function withAllUnknownFields(
  planning: Planning,
  { resource, object }: Declared,
  statusError: StatusError,
): Promise<StatusError> {
  const faults = statusError.message.split('\n').filter((line) => /(\): |^ +)\./.test(line));
  if (!isSchemaMismatch(statusError) || !faults.every((line) => line.endsWith('not declared in schema')))
    return statusError;
  const strict = await dryRun(planning, { verb: 'create', resource, object });
  return isStatusError(strict, 400) && strict.message.includes('unknown field') ? strict : statusError;
}
