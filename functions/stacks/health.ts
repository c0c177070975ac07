import type { Stack } from '../config/stacks.ts';
import { Sensitivity, scrub } from '../engine/fields/sensitive.ts';
import { itemsOf } from '../manifests/objects.ts';
import { type Document, readDocuments } from '../manifests/yaml/documents.ts';
import { InputError, type Problem } from '../model/errors.ts';
import { textAt } from '../model/json.ts';
import { idOf, type KubeObject } from '../model/object.ts';
import type { Workspace } from './workspace.ts';

/** What `lockstep health --json` prints for one object. */
export interface ObjectHealth {
  kind: string;
  namespace: string;
  name: string;
  health: 'healthy' | 'progressing' | 'failed' | 'suspended' | 'unknown';
  /** Empty if it is healthy. */
  reason: string;
}

/** Judges each object of kubectl's output by the stack's rules, with no cluster. */
export async function checkObjects(
  workspace: Workspace,
  stack: Stack,
  { file, bytes }: { file: string; bytes: Uint8Array },
): Promise<ObjectHealth[]> {
  const { documents, errors } = readDocuments(bytes, file);
  const items = documents.flatMap(itemsOf);
  const problems = [...errors, ...items.flatMap(whyNoObject)];
  if (problems.length > 0) throw new InputError(problems);
  // Where kubectl finds nothing, it still prints a List.
  if (documents.length === 0) throw new InputError({ file, message: 'It is empty. Check that kubectl get succeeded.' });

  const objects = items.map(({ value }) => value as KubeObject);
  const rules = await workspace.healthRules(stack, objects);
  const sensitivityOf = (object: KubeObject) => new Sensitivity(idOf(object), stack.sensitive, []);
  const secrets = objects.flatMap((object) => sensitivityOf(object).secretsOf(object)).map(({ value }) => value);
  const results: ObjectHealth[] = [];
  for (const object of objects) {
    const { kind, namespace, name } = idOf(object);
    const verdict = await rules.check(object, sensitivityOf(object));
    const [health, why] = verdict.state === 'ready' ? (['healthy', ''] as const) : [verdict.state, verdict.why];
    results.push({ kind, namespace, name, health, reason: scrub(why, secrets) });
  }
  return results;
}

function whyNoObject({ value, placeOf }: Document): Problem[] {
  const lacking = ['apiVersion', 'kind', 'metadata.name'].filter((field) => !textAt(value, ...field.split('.')));
  if (lacking.length === 0) return [];
  const message = `This is not a Kubernetes object: it has no ${lacking.join(' and no ')}. Pass the output of kubectl get -o yaml or -o json.`;
  return [{ message, ...placeOf() }];
}
