import pMap from 'p-map';
import { concurrency } from '../../kubernetes/api.ts';
import { InputError } from '../../model/errors.ts';
import { keyOf, nameOf } from '../../model/object.ts';
import { firstFew } from '../first-few.ts';
import { tierOf } from '../order.ts';
import type { ObjectProblem } from '../status-errors.ts';
import type { Removal } from '../task.ts';
import { weighContents } from './contents.ts';
import { Dependents } from './dependents.ts';
import type { ObservedObject } from './observe.ts';
import { planRemoval } from './removal.ts';
import { omits, type Planning } from './request.ts';

const mostNamed = 5;

/** Plans all that state knows and Git no longer declares. */
export async function planRemovals(
  planning: Planning,
  observedObjects: ObservedObject[],
): Promise<{ removals: Removal[]; problems: ObjectProblem[] }> {
  const planOne = async (observed: ObservedObject) => {
    const outcome = await planRemoval(planning, observed);
    if (outcome && 'type' in outcome && outcome.change.action !== 'unchanged')
      outcome.change.cause = !planning.baseline || observed.earlier || observed.entry?.movingTo ? 'edit' : 'backlog';
    return outcome ? [outcome] : [];
  };
  const undeclared = observedObjects.filter(({ declared }) => !declared);
  if (undeclared.length === 0) return { removals: [], problems: [] };
  const outcomes = (await pMap(undeclared, planOne, { concurrency })).flat();
  const tasks = outcomes.filter((outcome) => 'type' in outcome);
  const staying = [
    ...observedObjects.flatMap(({ id, declared }) => (declared ? id : [])),
    ...tasks.flatMap((task) => (task.type === 'forget' && task.labelled ? task.change : [])),
  ];
  const deletedFirst = new Set(
    tasks.flatMap(({ type, change }) => (type === 'delete' && tierOf(change) > 0 ? change.uid : [])),
  );
  const dependents = new Dependents(planning, new Map(observedObjects.map((each) => [keyOf(each.id), each])), tasks);
  const weigh = (task: Removal) =>
    task.type === 'delete' ? weighContents(planning, task, { staying, deletedFirst, dependents }) : task;
  return {
    removals: await pMap(tasks, weigh, { concurrency: 1 }),
    problems: outcomes.filter((outcome) => 'message' in outcome),
  };
}

/** A stack that renders nothing is usually a mistake. Throws if objects would be removed, and otherwise warns. */
export async function checkEmptiness(planning: Planning, removals: Removal[]): Promise<string[]> {
  const { stack, rendering, siblings, state } = planning;
  if (stack.allowEmpty) return [];
  const why = rendering.folderGone
    ? `The folder ${stack.path} does not exist`
    : `The stack ${stack.name} declares no objects`;
  const newOwners = await siblings.outOfSync();
  const isOurs = (task: Removal) => task.type === 'delete' || (task.type === 'forget' && task.labelled);
  const lost = removals
    .filter((task) => isOurs(task) && !omits(planning, task.change) && !newOwners.stackOf(task.change, stack.name))
    .map(({ change }) => nameOf(change));
  if (lost.length > 0) {
    const remedy =
      "If you mean that, set allowEmpty: true on the stack's entry in lockstep.yaml, or pass --allow-empty to the CLI.";
    throw new InputError(`${why}, so all that it holds would be removed: ${firstFew(lost, mostNamed)}. ${remedy}`);
  }
  if (rendering.folderGone && !state?.cluster)
    throw new InputError(`${why}. Correct the path of the stack ${stack.name}.`);
  return [`${why}.`];
}
