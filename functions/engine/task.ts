import type { Confirmed } from '../kubernetes/cluster.ts';
import type { Resource } from '../kubernetes/discovery.ts';
import { prunePolicyOf } from '../model/annotations.ts';
import type { Path } from '../model/json.ts';
import type { KubeObject, ObjectId } from '../model/object.ts';
import type { Change } from '../model/plan.ts';
import type { Declared } from './declared.ts';
import { type Hook, type Phase, runsToCompletion } from './hooks.ts';
import { holdsData } from './prerequisites.ts';

// A task is a change together with what it takes to carry it out. It holds secret values, so it stays in memory.

/** Already as declared. Without `live`, it is a finished Job that its TTL removed, or another stack's by now. */
export type Keep = { type: 'keep'; change: Change; declared: Declared; live?: Confirmed };

export type Put = {
  type: 'put';
  change: Change;
  declared: Declared;
  live?: Confirmed;
  /** What the live object would become. */
  after?: KubeObject;
  /** What it would become without the pull request's edit, where that is not what it is now. */
  unedited?: KubeObject;
  adopting: boolean;
  /** Its manifest is as last applied, so if it fails, that holds nothing else back. */
  onlyRepairs: boolean;
  /** Someone else's field, which the server allows only in place of a declared one. */
  displaces?: Path;
};

export type Replace = {
  type: 'replace';
  change: Change;
  declared: Declared;
  live: Confirmed;
  after: KubeObject;
  unedited?: KubeObject;
  hasDependents?: boolean;
};

export type Delete = { type: 'delete'; change: Change; resource: Resource; live: Confirmed; hasDependents?: boolean };

export type HookForm = Declared & { hook: Hook };

export type RunHook = {
  type: 'hook';
  change: Change;
  declared: Declared;
  /** The phases that have yet to run it, in order, each with what it writes. */
  due: Map<Phase, HookForm>;
  live?: Confirmed;
};

/** `labelled` is the object, while it still has this stack's owner labels. */
export type Forget = {
  type: 'forget';
  change: Change;
  labelled?: { resource: Resource; live: Confirmed };
  /** The object then keeps its entry and its owner labels until that stack has adopted it. */
  movingTo?: string;
};

/** Removed from Git and already being deleted. It stays in state until it is gone. */
export type Terminating = { type: 'terminating'; change: Change; resource: Resource; live: Confirmed };

/** For `createNamespace`. State never hears of it, because Lockstep does not own it. */
export type CreateNamespace = { type: 'create-namespace'; change: Change; resource: Resource; object: KubeObject };

export type Declaration = Keep | Put | Replace | RunHook;
export type Removal = Delete | Forget | Terminating;
export type Task = Declaration | Removal | CreateNamespace;

export function isDeclaration(task: Task): task is Declaration {
  return 'declared' in task;
}

export function changeOf(
  { group, kind, namespace, name }: ObjectId,
  rest: Pick<Change, 'action'> & Partial<Change>,
): Change {
  return { group, kind, namespace, name, fields: [], notes: [], warnings: [], ...rest };
}

/** A hook that holds data, or is marked to be kept, has the same protection as any other object. */
export function isDisposable(declared: Declared): boolean {
  return !holdsData(declared.id) && prunePolicyOf(declared.object) !== 'keep';
}

/** A hook is recreated for each run, unless that would lose data or set an ignored field again. */
export function isRecreated(declared: Declared): boolean {
  return runsToCompletion(declared.id) || (isDisposable(declared) && declared.ignored.length === 0);
}

/** It changes more than labels and annotations. */
export function isSubstantial({ change }: Task): boolean {
  return ['create', 'delete'].includes(change.action) || change.fields.some(({ path }) => path[0] !== 'metadata');
}
