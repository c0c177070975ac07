import type { Policy } from '../config/policies.ts';
import type { Stack } from '../config/stacks.ts';
import { decryptedPatterns, Sensitivity } from '../engine/fields/sensitive.ts';
import { isSkipped } from '../engine/hooks.ts';
import { normalize } from '../engine/plan/normalize.ts';
import { describeLimit, limitOn } from '../engine/plan/request.ts';
import { compilePolicies } from '../engine/policies.ts';
import { defines } from '../engine/prerequisites.ts';
import { type ObjectProblem, oncePerCause } from '../engine/status-errors.ts';
import { describeProblem, type Problem } from '../model/errors.ts';
import { textAt } from '../model/json.ts';
import {
  idOf,
  isBuiltIn,
  isLikelyClusterScoped,
  type KubeObject,
  type Manifest,
  nameOf,
  splitApiVersion,
} from '../model/object.ts';
import { namespaceLimitsOf } from './limits.ts';

/** Checks a stack's manifests against its `namespaces` and its policies, as if each object were new. */
export async function checkControls(
  stack: Stack,
  manifests: Manifest[],
): Promise<{ errors: Problem[]; warnings: string[] }> {
  if (!stack.policies && !stack.namespaces) return { errors: [], warnings: [] };
  const judge = stack.policies && (await compilePolicies(stack.policies, stack));
  const namespaces = namespaceLimitsOf(stack, undefined, undefined);
  const crds = manifests.map(({ object }) => object).filter(({ kind }) => kind === 'CustomResourceDefinition');
  const [errors, warnings]: [ObjectProblem[], ObjectProblem[]] = [[], []];
  for (const manifest of manifests.flatMap((each) => (isSkipped(each) ? [] : [...(each.otherForms ?? []), each]))) {
    const written = manifest.object;
    const namespace = looksClusterScoped(written, crds) ? '' : written.metadata.namespace || stack.namespace;
    const object = normalize(written, namespace);
    const id = idOf(object);
    const subject = nameOf(id);
    const problem = (cause: string) => ({ message: `${subject}: ${cause}`, ...manifest.placeOf(), subject, cause });

    const limit = limitOn({ namespaces }, id);
    if (limit) errors.push(problem(describeLimit(limit)));
    const sensitivity = new Sensitivity(id, stack.sensitive, decryptedPatterns(manifest));
    for (const { policy, cause } of judge?.({ id, actions: ['create'], object, live: undefined, sensitivity }) ?? []) {
      if (dependsOnCluster(policy)) warnings.push(problem(`if it is new, ${cause}`));
      else (policy.level === 'error' ? errors : warnings).push(problem(cause));
    }
  }
  return { errors: oncePerCause(errors), warnings: oncePerCause(warnings).map(describeProblem) };
}

/** Only the cluster knows for sure. Without it, a custom kind is told by its CRD in the stack, or else by its name. */
function looksClusterScoped(object: KubeObject, crds: KubeObject[]): boolean {
  const type = { ...splitApiVersion(object.apiVersion), kind: object.kind };
  const crd = crds.find((each) => defines(each, type));
  if (crd) return textAt(crd, 'spec', 'scope') === 'Cluster';
  return isBuiltIn(type) ? isLikelyClusterScoped(type.kind) : !object.metadata.namespace && /^Cluster./.test(type.kind);
}

/** Whether the verdict may be another one for an object that exists already. */
function dependsOnCluster({ actions, expression }: Policy): boolean {
  return actions?.includes('update') === false || /(?<![\w.?'"])(oldObject|action)\b/.test(expression);
}
