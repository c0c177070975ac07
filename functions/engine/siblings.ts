import { groupBy } from '../model/group-by.ts';
import type { KubeObject, Manifest, ObjectId } from '../model/object.ts';
import { idOf, keyOf } from '../model/object.ts';
import type { InventoryEntry, StackState } from '../store/stack-state.ts';
import type { Owner } from './owner-labels.ts';

export interface Sibling {
  name: string;
  /** For objects that name none. */
  namespace: string;
  manifests: Pick<Manifest, 'object'>[];
  /** It has errors, so it may declare more than is known. */
  broken: boolean;
  /** It is off and has not changed. An object can move to it, but it brings nothing that another stack needs. */
  isIdle?: boolean;
  /** It creates its namespace without declaring it. */
  createsNamespace?: boolean;
}

/** Whether other stacks depend on what the object says, and not only on its being there. */
export function isDefinition({ kind }: KubeObject): boolean {
  return kind === 'CustomResourceDefinition' || kind.endsWith('WebhookConfiguration');
}

export function namespaceNamed(name: string): KubeObject {
  return { apiVersion: 'v1', kind: 'Namespace', metadata: { name } };
}

export function identityOf({ apiVersion, kind, metadata: { name, namespace } }: KubeObject): KubeObject {
  return { apiVersion, kind, metadata: { name, namespace } };
}

/** Whether a kind is namespaced is not known here. Whoever looks a key up knows, and asks for only one of the two. */
export function possibleKeysOf(object: KubeObject, defaultNamespace: string): string[] {
  const id = idOf(object);
  return ['', id.namespace || defaultNamespace].map((namespace) => keyOf({ ...id, namespace }));
}

/** What some stacks of one cluster declare. */
export class Declarations {
  readonly siblings: Sibling[];
  readonly broken: Sibling[];
  #stacksByKey?: Map<string, { key: string; stack: string }[]>;
  #supplies?: Supply[];
  #suppliesByName?: Map<string, Supply[]>;

  constructor(siblings: Sibling[]) {
    this.siblings = siblings;
    this.broken = siblings.filter(({ broken }) => broken);
  }

  /** A stack other than `except` that declares the object. */
  stackOf(id: ObjectId, except: string): string | undefined {
    if (this.siblings.every(({ name }) => name === except)) return undefined;
    this.#stacksByKey ??= groupBy(this.siblings.flatMap(keysOf), ({ key }) => key);
    return this.#stacksByKey.get(keyOf(id))?.find(({ stack }) => stack !== except)?.stack;
  }

  /**
   * The first object of a stack other than `except` that is wanted. `name` spares a search through all of them.
   * Definitions come whole, and of the others only their names. Each has a namespace, whether or not its kind does.
   */
  find(isWanted: (object: KubeObject) => boolean, except: string, name?: string): KubeObject | undefined {
    this.#supplies ??= this.siblings.flatMap(suppliesOf);
    this.#suppliesByName ??= groupBy(this.#supplies, ({ object }) => object.metadata.name);
    const candidates = name === undefined ? this.#supplies : this.#suppliesByName.get(name);
    return candidates?.find(({ stack, object }) => stack !== except && isWanted(object))?.object;
  }
}

function keysOf({ name: stack, namespace, manifests }: Sibling) {
  return manifests.flatMap(({ object }) => possibleKeysOf(object, namespace)).map((key) => ({ key, stack }));
}

interface Supply {
  stack: string;
  object: KubeObject;
}

function suppliesOf({ name, namespace, manifests, isIdle, createsNamespace }: Sibling): Supply[] {
  if (isIdle) return [];
  const objects = manifests.map(({ object }) => (isDefinition(object) ? object : identityOf(object)));
  return [...objects, ...(createsNamespace ? [namespaceNamed(namespace)] : [])].map((object) => ({
    stack: name,
    object: { ...object, metadata: { ...object.metadata, namespace: object.metadata.namespace || namespace } },
  }));
}

/** The other stacks of the same lockstep.yaml and cluster. Rendering costs, so each answer is made only when asked for. */
export interface Siblings {
  /** Those that are planned together with this one. */
  planned(): Promise<Declarations>;
  /** Those whose declarations may not be applied yet. An object may be moving to one of them. */
  outOfSync(): Promise<Declarations>;
  /** A later commit than the one being applied has changed this stack. */
  isBehind?: boolean;
  /** What one stack declares now, which is nothing if its entry is gone. In the service, "now" is the branch's tip. */
  declaredBy(stack: string): Promise<Declarations>;
  /** Undefined unless the owner's state is kept beside this stack's. */
  stateOf(owner: Owner): Promise<StackState | undefined>;
  /** By key, the secret fields that are on record in the states which may hold what their stack no longer declares. */
  laggingRecords(): Promise<Map<string, Pick<InventoryEntry, 'secretFields'>[]>>;
}
