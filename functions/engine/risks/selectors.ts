import { isDeepStrictEqual } from 'node:util';
import { groupsOf } from '../../model/group-by.ts';
import { objectAt, textAt } from '../../model/json.ts';
import { type KubeObject, podTemplateOf, typeOf } from '../../model/object.ts';
import { listed, type Versions } from './rule.ts';

/** One object of a stack. If the plan leaves it as it is, `before` and `after` are the same. */
type Member = Versions & { namespace: string };

/**
 * Finds each Service that selects the pods of one of the stack's workloads now, and of none afterwards.
 * The risk is the Service's if it is its selector that moves away, and else the workload's.
 */
export function strandedServices<T extends Member>(members: readonly T[]): { member: T; risk: string }[] {
  return groupsOf(members, ({ namespace }) => namespace).flatMap((neighbours) => {
    const services = neighbours.filter(({ after }) => after && typeOf(after) === 'Service' && selectorOf(after));
    const workloads = neighbours.filter(({ before, after }) =>
      [before, after].some((each) => each && podTemplateOf(each)),
    );
    const changing = workloads.filter(
      ({ before, after }) => before && !isDeepStrictEqual(podLabelsOf(before), podLabelsOf(after)),
    );

    return services.flatMap((service) => {
      if (!service.before) return [];
      const suspects = service.before === service.after ? changing : workloads;
      const selected = suspects.filter(({ before }) => selects(service.before, before));
      if (selected.length === 0 || workloads.some(({ after }) => selects(service.after, after))) return [];
      const left = selected.filter(({ after }) => !selects(service.before, after));
      if (left.length === selected.length) {
        const risk = `The selector of the Service ${service.after?.metadata.name} no longer matches its pods, or any others of this stack.`;
        return left.map((member) => ({ member, risk }));
      }
      const names = listed(selected.map(({ before }) => `${before?.kind} ${before?.metadata.name}`));
      return { member: service, risk: `Its selector no longer matches ${names}, or any other workload of this stack.` };
    });
  });
}

function selectorOf(service: KubeObject | undefined) {
  const labels = Object.entries(objectAt(service, 'spec', 'selector') ?? {});
  return labels.length > 0 ? labels : undefined;
}

function podLabelsOf(workload: KubeObject | undefined) {
  return objectAt(workload && podTemplateOf(workload), 'metadata', 'labels');
}

function selects(service: KubeObject | undefined, workload: KubeObject | undefined): boolean {
  const template = workload && podTemplateOf(workload);
  return selectorOf(service)?.every(([key, value]) => textAt(template, 'metadata', 'labels', key) === value) ?? false;
}
