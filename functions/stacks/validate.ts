import type { Stack } from '../config/stacks.ts';
import { isSkipped } from '../engine/hooks.ts';
import { Offline } from '../manifests/remote/fetcher.ts';
import { objectsOf } from '../manifests/rendering.ts';
import { describePlace, type Problem, problemsOf } from '../model/errors.ts';
import { groupBy } from '../model/group-by.ts';
import { idOf, keyOf, nameOf } from '../model/object.ts';
import type { Workspace } from './workspace.ts';

interface Validation {
  name: string;
  objectCount: number;
  errors: Problem[];
  warnings: string[];
  /** It needs something fetched, and the fetcher is offline. */
  notChecked?: true;
}

/** What can be found wrong with a stack without its cluster. */
export async function validateStack(workspace: Workspace, stack: Stack): Promise<Validation> {
  try {
    return await check(workspace, stack);
  } catch (error) {
    if (!(error instanceof Offline))
      return { name: stack.name, objectCount: 0, errors: problemsOf(error), warnings: [] };
    const warnings = [`Not checked. ${error.message}`];
    return { name: stack.name, objectCount: 0, errors: [], warnings, notChecked: true };
  }
}

async function check(workspace: Workspace, stack: Stack): Promise<Validation> {
  const { manifests, errors, warnings, folderGone } = await workspace.renderOffline(stack);
  const inScripts = await workspace.healthRules(stack, objectsOf({ manifests }), { checksAll: true }).then(
    () => [],
    (error) => (error instanceof Offline ? Promise.reject(error) : problemsOf(error)),
  );
  const byKey = groupBy(
    manifests.filter((each) => !isSkipped(each)),
    ({ object }) => keyOf({ ...idOf(object), namespace: object.metadata.namespace || stack.namespace }),
  );
  const duplicates = [...byKey.values()].flatMap(([first, second]): Problem[] => {
    if (!first || !second) return [];
    const message = `${nameOf(idOf(second.object))}: it is also declared at ${describePlace(first.placeOf())}. Remove one of the two.`;
    return [{ message, ...second.placeOf() }];
  });
  const gone =
    folderGone && !stack.allowEmpty
      ? [{ message: `The folder ${stack.path} does not exist. Correct the stack's path.` }]
      : [];
  return {
    name: stack.name,
    objectCount: manifests.length,
    errors: [...errors, ...duplicates, ...gone, ...inScripts],
    warnings,
  };
}
