import type { Stack } from '../config/stacks.ts';
import { matchesWildcard } from '../model/field-pattern.ts';
import { type Json, textAt } from '../model/json.ts';
import { idOf, isLikelyClusterScoped, type KubeObject, nameOf, type ObjectId } from '../model/object.ts';

/** `Kind/name` matches in any namespace, since only a cluster knows which kinds have none. */
export function isOmitted({ omit }: Pick<Stack, 'omit'>, id: ObjectId): boolean {
  const names = [nameOf(id), nameOf({ ...id, namespace: '' })];
  return omit?.some((pattern) => names.some((name) => matchesWildcard(pattern, name))) ?? false;
}

/** The name of a rendered object that the stack omits. The rest of it need not be valid. */
export function omittedIdentity(stack: Stack, object: Json): KubeObject | undefined {
  const [apiVersion, kind] = [textAt(object, 'apiVersion'), textAt(object, 'kind')];
  const name = textAt(object, 'metadata', 'name');
  if (!stack.omit || !apiVersion || !kind || !name) return undefined;
  const namespace = textAt(object, 'metadata', 'namespace') || (isLikelyClusterScoped(kind) ? '' : stack.namespace);
  const identity = { apiVersion, kind, metadata: { name, namespace } };
  return isOmitted(stack, idOf(identity)) ? identity : undefined;
}
