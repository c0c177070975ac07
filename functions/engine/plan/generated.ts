import { type ObjectId, typeOf } from '../../model/object.ts';
import type { Declaration, Removal } from '../task.ts';
import { describeChange } from './describe.ts';
import type { ObservedObject } from './observe.ts';

/** A generated ConfigMap or Secret whose successor is declared goes without approval, and the two read as one diff. */
export function linkGenerations(
  declarations: Declaration[],
  removals: Removal[],
  observedOf: (id: ObjectId) => ObservedObject,
): void {
  const lineOf = (id: ObjectId, stem: string | undefined) => stem && `${typeOf(id)}/${id.namespace}/${stem}`;
  const successors = new Map(
    declarations.map((task) => [lineOf(task.change, task.declared.manifest.generatedFrom), task]),
  );
  for (const removal of removals) {
    const line = lineOf(removal.change, observedOf(removal.change).entry?.generatedFrom);
    const successor = line && successors.get(line);
    if (removal.type !== 'delete' || !successor) continue;
    delete removal.change.needsApproval;

    const { change, declared } = successor;
    if (change.action !== 'create' || change.predecessor) {
      removal.change.notes.push(`${change.name} has taken its place.`);
      continue;
    }
    const { type, ...old } = removal.live.object;
    // The server fills in a Secret's type, and the successor's manifest may not.
    const before = declared.object.type === undefined ? old : { ...old, type };
    const fields = describeChange(
      before,
      declared.object,
      observedOf(removal.change).sensitivity.with(declared.sensitivity),
    );
    Object.assign(change, { predecessor: removal.change.name, fields });
    removal.change.successor = change.name;
  }
}
