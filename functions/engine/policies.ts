import type { Policy } from '../config/policies.ts';
import type { Stack } from '../config/stacks.ts';
import { matchesWildcard } from '../model/field-pattern.ts';
import type { JsonObject } from '../model/json.ts';
import { type KubeObject, nameOf, type ObjectId } from '../model/object.ts';
import type { Answer } from '../scripting/cel.ts';
import { loadCel } from '../scripting/load.ts';
import { contentOf } from './fields/content.ts';
import { hideTokens, type Sensitivity } from './fields/sensitive.ts';

export type PolicyAction = NonNullable<Policy['actions']>[number];

/** One change, as the policies judge it. */
export interface JudgedChange {
  id: ObjectId;
  /** The plan's action, and then those that it amounts to. An adoption is an update too, for example. */
  actions: PolicyAction[];
  /** The manifest, and not a dry run's answer, so that the verdict is the same where no dry run is possible. */
  object: KubeObject | undefined;
  live: KubeObject | undefined;
  sensitivity: Sensitivity;
}

interface Violation {
  policy: Policy;
  /** Says what is wrong, without the object's name. */
  cause: string;
}

/** Gives a function that tells which of the policies a change does not meet. */
export async function compilePolicies(
  policies: Policy[],
  { name, cluster, namespace, path }: Stack,
): Promise<(change: JudgedChange) => Violation[]> {
  const { compilePolicy } = await loadCel();
  const stack = { name, cluster, namespace, path };
  const compiled = policies.map((policy) => ({ policy, evaluate: compilePolicy(policy.expression) }));
  // A policy that runs too long would do so for every object, and use up the job's time.
  const overLimit = new Map<Policy, Answer>();
  return (change) =>
    compiled.flatMap(({ policy, evaluate }) => {
      if (!matchesWildcard(policy.objects, nameOf(change.id))) return [];
      for (const action of actionsFor(policy, change)) {
        const answer = overLimit.get(policy) ?? evaluate({ ...objectsOf(change, action), action, stack });
        if ('error' in answer && answer.error === 'over limit') overLimit.set(policy, answer);
        if ('error' in answer || !answer.value) return [{ policy, cause: explain(policy, answer) }];
      }
      return [];
    });
}

/** A policy judges a write once, under the first name that it lists, and the delete within a replace apart from that. */
function actionsFor({ actions: listed }: Policy, { actions }: JudgedChange): PolicyAction[] {
  const judged = actions.filter((action) => listed?.includes(action) ?? action !== 'delete');
  const write = judged.find((action) => action !== 'delete');
  return judged.filter((action) => action === write || action === 'delete');
}

function objectsOf({ object, live, sensitivity }: JudgedChange, action: PolicyAction): JsonObject {
  const [after, before] = hideTokens(sensitivity.tokenize(object ?? {}, live ? contentOf(live) : {}));
  return {
    object: object && action !== 'delete' ? after : null,
    oldObject: live && action !== 'create' ? before : null,
  };
}

const remedies = {
  'missing field': 'Set that field, or guard it with has() in the policy.',
  'bad value': 'Correct the value or the policy.',
  'secret value': 'A policy never sees one, so take that field out of the policy or do not mask it.',
  'over limit': 'Simplify the policy.',
};

function explain({ name, level, message, expression }: Policy, answer: Answer): string {
  if ('error' in answer)
    return `the policy ${name} cannot judge it, because ${answer.cause}. ${remedies[answer.error]}`;
  const advice =
    message?.trim().replace(/(?<![.!?])$/, '.') ?? `It requires \`${expression.trim().replace(/\s+/g, ' ')}\`.`;
  return `the policy ${name} ${level === 'error' ? 'forbids' : 'warns of'} this change. ${advice}`;
}
