import type { KubeObject, ObjectId } from '../../model/object.ts';
import { hiddenValue } from '../../model/plan.ts';
import { hideTokensIn, type Sensitivity } from '../fields/sensitive.ts';
import { risksOf } from '../risks/index.ts';
import type { Versions } from '../risks/rule.ts';
import { strandedServices } from '../risks/selectors.ts';
import type { Task } from '../task.ts';
import type { ObservedObject } from './observe.ts';

/** Says in each change what deserves a second look. */
export function noteRisks(tasks: Task[], observedOf: (id: ObjectId) => ObservedObject): void {
  if (tasks.every(({ change }) => change.action === 'unchanged')) return;
  const members = tasks.map((task) => {
    const observed = observedOf(task.change);
    const unedited = 'unedited' in task ? task.unedited : undefined;
    return { change: task.change, namespace: task.change.namespace, observed, unedited, ...versionsOf(task, observed) };
  });
  for (const { change, observed, before, after, unedited } of members) {
    const risksOfBecoming = (after?: KubeObject) =>
      risksOf(masked({ before, after }, observed.sensitivity)).map(hideTokensIn);
    const risks = before === after ? [] : risksOfBecoming(after);
    // Masked values all look alike, so a sentence that holds one may be about another value.
    const inherited = unedited ? risksOfBecoming(unedited).filter((risk) => !risk.includes(hiddenValue)) : [];
    if (risks.length > 0)
      change.risks = risks.map((risk) =>
        inherited.includes(risk) ? `${risk} This pull request does not cause that.` : risk,
      );
  }
  // These sentences hold only the names of objects, which are never secret.
  for (const { member, risk } of strandedServices(members))
    member.change.risks = [...(member.change.risks ?? []), risk];
}

function versionsOf(task: Task, observed: ObservedObject): Versions {
  const live = observed.found === 'nothing' ? undefined : observed.live.object;
  if (task.type === 'delete') return { before: live };
  if (!('declared' in task) || task.change.fields.length === 0) return { before: live, after: live };
  // A hook is recreated for each run, so only what its manifest gains counts as a risk.
  if (task.type === 'hook') return { before: observed.earlier?.object ?? live, after: task.declared.object };
  if (task.change.action === 'create') return { after: task.declared.object };
  return { before: live, after: task.type === 'keep' ? live : task.after };
}

/** A rule never sees a secret value, so no sentence can hold one or give one away. */
function masked({ before, after }: Versions, sensitivity: Sensitivity): Versions {
  const [old, next] = sensitivity.tokenize(before ?? {}, after ?? {});
  const withIdentity = (object: KubeObject | undefined, content = {}) =>
    object && { metadata: object.metadata, ...content, apiVersion: object.apiVersion, kind: object.kind };
  return { before: withIdentity(before, old), after: withIdentity(after, next) };
}
