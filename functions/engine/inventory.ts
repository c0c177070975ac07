import type { Confirmed } from '../kubernetes/cluster.ts';
import { prunePolicyOf } from '../model/annotations.ts';
import { idOf, keyOf, type ObjectId } from '../model/object.ts';
import type { InventoryEntry, Pending, StackState } from '../store/stack-state.ts';
import { distinctPatterns } from './fields/sensitive.ts';

type Remarks = Pick<InventoryEntry, 'secretFields' | 'movingTo' | 'digests' | 'generatedFrom' | 'hookRun' | 'rollout'>;

/** A run's working copy of what state holds. An entry can only be made from what the cluster confirmed. */
export class Inventory {
  readonly #entries: Map<string, InventoryEntry>;
  /** Left by earlier runs. Nothing that this run writes or reads before their horizon can clear them. */
  readonly #inherited: Pending[];
  readonly #pending = new Map<string, Pending>();

  /** `readAt` is when this run began to read the cluster. */
  constructor({ objects, pending }: Pick<StackState, 'objects' | 'pending'>, readAt: number) {
    this.#entries = new Map(objects.map((entry) => [keyOf(entry), entry]));
    this.#inherited = pending.filter(({ horizon }) => horizon >= readAt);
  }

  entry(id: ObjectId): InventoryEntry | undefined {
    return this.#entries.get(keyOf(id));
  }

  record({ object }: Confirmed, remarks: Remarks): void {
    if (object.metadata.deletionTimestamp) return;
    const id = idOf(object);
    this.#entries.set(keyOf(id), { ...id, uid: object.metadata.uid, prune: prunePolicyOf(object), ...remarks });
  }

  remark(id: ObjectId, remarks: Remarks): void {
    const entry = this.entry(id);
    if (entry) this.#entries.set(keyOf(id), { ...entry, ...remarks });
  }

  /** The uid is gone, or the object is forgotten. */
  drop(id: ObjectId): void {
    this.#entries.delete(keyOf(id));
  }

  /** Must be saved before the first request for the object is sent. */
  markPending({ group, kind, namespace, name }: ObjectId, write: Omit<Pending, keyof ObjectId>): void {
    const id = { group, kind, namespace, name };
    this.#pending.set(keyOf(id), { ...id, ...write });
  }

  /** No request of this run for the object can still land. */
  close(id: ObjectId): void {
    this.#pending.delete(keyOf(id));
  }

  snapshot(): Pick<StackState, 'objects' | 'pending'> {
    const pending = new Map(this.#pending);
    for (const earlier of this.#inherited) {
      const own = pending.get(keyOf(earlier));
      const secretFields = distinctPatterns(earlier.secretFields, own?.secretFields);
      pending.set(keyOf(earlier), { ...earlier, horizon: Math.max(earlier.horizon, own?.horizon ?? 0), secretFields });
    }
    const sorted = <T>(byKey: Map<string, T>) =>
      [...byKey].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, value]) => value);
    return { objects: sorted(this.#entries), pending: sorted(pending) };
  }
}
