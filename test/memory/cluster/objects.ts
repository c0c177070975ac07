import { isDeepStrictEqual } from 'node:util';
import type { Clock } from '../../../functions/ports/clock.ts';
import type { Loose } from '../../sandbox/api.ts';
import { statusOf } from './kinds.ts';

const controllerMs = 1000;

/** What a cluster stores, and what its controllers do about it a moment later. */
export class Objects {
  /** Sees each change. `after` is undefined once the object is gone, and `by` for a controller's change. */
  onChange?: (change: { before: Loose; after: Loose; by?: string }) => void;
  readonly #clock: Clock;
  readonly #byKey = new Map<string, Loose>();
  readonly #due: { at: number; run(): void }[] = [];
  #revision = 0;
  #areSlowPodsReleased = false;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  all(): Loose[] {
    this.#catchUp();
    return [...this.#byKey.values()];
  }

  get(kind: string, namespace: string | undefined, name: string): Loose {
    this.#catchUp();
    return this.#byKey.get(keyOf({ kind, metadata: { namespace, name } }));
  }

  /** A write that changes nothing keeps the resourceVersion. */
  save(next: Loose, by?: string): Loose {
    const before = this.#byKey.get(keyOf(next));
    if (isDeepStrictEqual(before, next)) return before;
    const after = { ...next, metadata: { ...next.metadata, resourceVersion: String(++this.#revision) } };
    this.#byKey.set(keyOf(after), after);
    this.onChange?.({ before, after, by });
    if (before?.metadata.generation !== after.metadata.generation) this.#later(() => this.#report(after));
    if (after.metadata.deletionTimestamp && !after.metadata.finalizers?.length) this.#later(() => this.#purge(after));
    return after;
  }

  delete(object: Loose, by?: string): void {
    const { metadata } = object;
    if (metadata.deletionTimestamp) return;
    const takesTime = metadata.finalizers?.length || ['Namespace', 'CustomResourceDefinition'].includes(object.kind);
    const deletionTimestamp = new Date(this.#clock.now()).toISOString();
    if (takesTime) this.save({ ...object, metadata: { ...metadata, deletionTimestamp } }, by);
    else this.#purge(object, by);
  }

  orphanDependentsOf(owner: Loose): void {
    for (const { metadata, ...object } of this.all()) {
      const ownerReferences = metadata.ownerReferences?.filter(({ uid }) => uid !== owner.metadata.uid);
      if (ownerReferences) this.save({ ...object, metadata: { ...metadata, ownerReferences } });
    }
  }

  /** With `onlyPresent`, those of later rollouts are slow again. */
  releaseSlowPods({ onlyPresent = false } = {}): void {
    this.#areSlowPodsReleased = true;
    for (const object of this.all()) this.#report(object);
    this.#areSlowPodsReleased = !onlyPresent;
  }

  #report(object: Loose): void {
    const live = this.#byKey.get(keyOf(object));
    const status = live && statusOf(live, this.#areSlowPodsReleased);
    if (status) this.save({ ...live, status });
  }

  #purge(object: Loose, by?: string): void {
    const { kind, metadata, spec } = object;
    if (this.#byKey.get(keyOf(object))?.metadata.uid !== metadata.uid) return;
    this.#byKey.delete(keyOf(object));
    this.onChange?.({ before: object, after: undefined, by });
    const goesAlong = (other: Loose) =>
      (kind === 'Namespace' && other.metadata.namespace === metadata.name) ||
      (kind === 'CustomResourceDefinition' && other.kind === spec.names.kind) ||
      other.metadata.ownerReferences?.some(({ uid }) => uid === metadata.uid);
    for (const other of [...this.#byKey.values()].filter(goesAlong)) this.#purge(other);
  }

  // The controllers run when someone looks, so a cluster at rest holds no timer.
  #later(run: () => void): void {
    this.#due.push({ at: this.#clock.now() + controllerMs, run });
  }

  #catchUp(): void {
    while (this.#due[0]?.at <= this.#clock.now()) this.#due.shift().run();
  }
}

function keyOf({ kind, metadata: { namespace = '', name } }: Loose): string {
  return `${kind}/${namespace}/${name}`;
}
