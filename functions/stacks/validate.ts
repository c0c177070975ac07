import type { Stack } from '../config/stacks.ts';
import { isSkipped } from '../engine/hooks.ts';
import { Offline } from '../manifests/remote/fetcher.ts';
import { objectsOf, type Rendering } from '../manifests/rendering.ts';
import { unresolvedProblems } from '../manifests/unresolved.ts';
import { describePlace, type Problem, problemsOf } from '../model/errors.ts';
import { groupBy } from '../model/group-by.ts';
import { idOf, keyOf, nameOf } from '../model/object.ts';
import { checkControls } from './validate-controls.ts';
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
  const { name } = stack;
  const unresolved = unresolvedProblems(stack);
  try {
    const { manifests, errors, warnings } = await renderChecked(workspace, stack);
    const inScripts = await workspace.healthRules(stack, objectsOf({ manifests }), { checksAll: true }).then(
      () => [],
      (error) => (error instanceof Offline ? Promise.reject(error) : problemsOf(error)),
    );
    const controls = await checkControls(stack, manifests);
    return {
      name,
      objectCount: manifests.length,
      errors: [...unresolved, ...errors, ...inScripts, ...controls.errors],
      warnings: [...warnings, ...controls.warnings],
    };
  } catch (error) {
    const failed = { name, objectCount: 0, errors: unresolved, warnings: [] };
    if (!(error instanceof Offline)) return { ...failed, errors: [...unresolved, ...problemsOf(error)] };
    const warnings = [`Not checked. ${error.message}`];
    return { ...failed, warnings, ...(unresolved.length === 0 && { notChecked: true }) };
  }
}

/** Renders without a cluster or a key. A missing folder and an object that is declared twice are errors too. */
export async function renderChecked(workspace: Workspace, stack: Stack): Promise<Rendering> {
  const rendering = await workspace.renderOffline(stack);
  const byKey = groupBy(
    rendering.manifests.filter((each) => !isSkipped(each)),
    ({ object }) => keyOf({ ...idOf(object), namespace: object.metadata.namespace || stack.namespace }),
  );
  const duplicates = [...byKey.values()].flatMap(([first, second]): Problem[] => {
    if (!first || !second) return [];
    const message = `${nameOf(idOf(second.object))}: it is also declared at ${describePlace(first.placeOf())}. Remove one of the two.`;
    return [{ message, ...second.placeOf() }];
  });
  const gone =
    rendering.folderGone && !stack.allowEmpty
      ? [{ message: `The folder ${stack.path} does not exist. Correct the stack's path.` }]
      : [];
  return { ...rendering, errors: [...rendering.errors, ...duplicates, ...gone] };
}
