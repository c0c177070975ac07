import type { V1DeleteOptions } from '@kubernetes/client-node';
import { InputError } from '../model/errors.ts';
import { type Json, type JsonObject, listAt, objectAt, textAt } from '../model/json.ts';
import { idOf, type KubeObject, keyOf, type LiveObject, type ObjectId } from '../model/object.ts';
import type { Clock } from '../ports/clock.ts';
import { Api, type ApiOptions, type Call } from './api.ts';
import { apiVersionOf, Discovery, pathOf, type Resource } from './discovery.ts';
import { ClusterError, isStatusError } from './failures.ts';

export const fieldManager = 'lockstep';

/** The cluster really held this: it is the answer to a read or to a real write, and never to a dry run. */
class Confirmed {
  // The private field is the brand. It is lost in a spread, so an edited copy does not pass.
  readonly #answer: LiveObject;
  constructor(answer: LiveObject) {
    this.#answer = answer;
  }
  get object(): LiveObject {
    return this.#answer;
  }
}

// Only the type leaves this file, so nothing else can call `new`.
export type { Confirmed };

export interface Write {
  verb: 'apply' | 'create' | 'update' | 'merge';
  resource: Resource;
  /** For `merge`, only the fields to change, beside the object's name. */
  object: KubeObject;
}

export interface Preview {
  object: LiveObject;
  warnings: string[];
}

export interface ListOptions {
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
  metadataOnly?: boolean;
}

export type Propagation = 'Background' | 'Foreground' | 'Orphan';

const metadataList = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json';

export interface ClusterOptions extends ApiOptions {
  /** Runs just before each attempt at a real write, and throws to stop it. */
  guardWrite?: () => void;
}

/** Objects travel as plain JSON, because typed clients drop the fields that they do not know. */
export class Cluster {
  readonly clock: Clock;
  readonly #api: Api;
  readonly #options: ClusterOptions;
  #discovery: Promise<Discovery> | undefined;
  /** Keys of objects with a write that got no clear answer. It may land later, even if its retry succeeded. */
  readonly inDoubt: Set<string>;
  /** Keys of objects with a write that the server accepted. */
  readonly touched: Set<string>;

  constructor(options: ClusterOptions, shared?: Pick<Cluster, 'inDoubt' | 'touched'>) {
    this.clock = options.clock;
    this.#api = new Api(options);
    this.#options = options;
    this.inDoubt = shared?.inDoubt ?? new Set();
    this.touched = shared?.touched ?? new Set();
  }

  /** The same cluster, for steps that must not stop half way. Only `guardWrite` can stop its requests. */
  uninterruptible(): Cluster {
    return new Cluster({ ...this.#options, signal: undefined }, this);
  }

  get name(): string {
    return this.#api.name;
  }

  address(): Promise<string> {
    return this.#api.address();
  }

  async version(): Promise<string | undefined> {
    return textAt((await this.#api.send({ method: 'GET', path: '/version' })).body, 'gitVersion');
  }

  /** Read once, for all the stacks that a run plans. */
  discover(): Promise<Discovery> {
    return this.#discovery ?? this.discoverAgain();
  }

  discoverAgain(): Promise<Discovery> {
    this.#discovery = Discovery.of(this.#api);
    return this.#discovery;
  }

  /** Undefined only if the server says that this object does not exist. A kind that is not served throws. */
  async get(
    resource: Resource,
    { namespace, name }: Pick<ObjectId, 'namespace' | 'name'>,
  ): Promise<Confirmed | undefined> {
    try {
      const { body } = await this.#api.send({ method: 'GET', path: pathOf(resource, namespace, name) });
      return new Confirmed(toLiveObject(resource, body));
    } catch (error) {
      if (isStatusError(error, 404) && error.about !== undefined) return undefined;
      throw error;
    }
  }

  async list(resource: Resource, { namespace, metadataOnly, ...selectors }: ListOptions = {}): Promise<Confirmed[]> {
    const path = pathOf(resource, namespace);
    const headers = metadataOnly ? { accept: metadataList } : undefined;
    const page = async (query: Call['query']) =>
      (await this.#api.send({ method: 'GET', path, headers, query: { ...selectors, ...query } })).body;
    const itemsOf = (list: Json) => {
      // A gateway in front of the server can answer 200 with something else, which must not read as "there are none".
      if (objectAt(list)?.items === undefined)
        throw new ClusterError(
          `Cluster ${this.name} did not answer with a list of ${resource.plural}. Check its address.`,
        );
      return listAt(list, 'items').map((item) => new Confirmed(toLiveObject(resource, item)));
    };
    const items: Confirmed[] = [];
    let next: string | undefined;
    try {
      do {
        const list = await page({ limit: '500', continue: next });
        items.push(...itemsOf(list));
        next = textAt(list, 'metadata', 'continue');
      } while (next);
      return items;
    } catch (error) {
      // The continue token expired. One unpaged list cannot.
      if (isStatusError(error, 410)) return itemsOf(await page({}));
      throw error;
    }
  }

  async preview(write: Write): Promise<Preview> {
    const call = toCall(write);
    const { body, warnings } = await this.#api.send({ ...call, query: { ...call.query, dryRun: 'All' } });
    return { object: toLiveObject(write.resource, body), warnings };
  }

  async write(write: Write): Promise<Confirmed> {
    const object = toLiveObject(write.resource, await this.#change(idOf(write.object), toCall(write)));
    // The server accepts a write to an object that is on its way out.
    if (object.metadata.deletionTimestamp) throw new InputError('It is being deleted, so the write will not last.');
    return new Confirmed(object);
  }

  /** Deletes this very revision or nothing (409). The object may be terminating afterwards. */
  async delete(resource: Resource, object: LiveObject, propagationPolicy: Propagation): Promise<void> {
    const { namespace, name, uid, resourceVersion } = object.metadata;
    const body = { propagationPolicy, preconditions: { uid, resourceVersion } } satisfies V1DeleteOptions;
    await this.#change(idOf(object), { method: 'DELETE', path: pathOf(resource, namespace, name), body });
  }

  close(): void {
    this.#api.close();
  }

  async #change(id: ObjectId, call: Call): Promise<Json> {
    const onDoubt = () => this.inDoubt.add(keyOf(id));
    const { body } = await this.#api.send({ ...call, beforeSending: this.#options.guardWrite, onDoubt });
    this.touched.add(keyOf(id));
    return body;
  }
}

/** Changes the metadata of this very revision, or nothing (409). */
export function patchMetadata(
  cluster: Cluster,
  resource: Resource,
  live: LiveObject,
  patch: JsonObject,
): Promise<Confirmed> {
  const { name, namespace, resourceVersion } = live.metadata;
  const metadata = { name, namespace, resourceVersion, ...patch };
  return cluster.write({ verb: 'merge', resource, object: { apiVersion: live.apiVersion, kind: live.kind, metadata } });
}

function toCall({ verb, resource, object }: Write): Call {
  const { namespace, name } = object.metadata;
  const call = {
    path: pathOf(resource, namespace, name),
    query: { fieldManager, fieldValidation: 'Strict' },
    body: object,
  };
  switch (verb) {
    case 'apply': {
      const headers = { 'content-type': 'application/apply-patch+yaml' };
      return { ...call, method: 'PATCH', headers, query: { ...call.query, force: 'true' } };
    }
    case 'merge':
      return { ...call, method: 'PATCH', headers: { 'content-type': 'application/merge-patch+json' } };
    case 'create':
      return { ...call, method: 'POST', path: pathOf(resource, namespace) };
    case 'update':
      return { ...call, method: 'PUT' };
  }
}

// A list's items come without apiVersion and kind, and a dry run's new object without a resourceVersion.
function toLiveObject(resource: Resource, answer: Json): LiveObject {
  const metadata = objectAt(answer, 'metadata');
  const [name, uid] = [textAt(metadata, 'name'), textAt(metadata, 'uid')];
  if (!name || !uid) throw new ClusterError(`The cluster answered with a ${resource.kind} that has no name or uid.`);
  // In place, since the answer was parsed for this alone, and a plan reads thousands.
  return Object.assign(objectAt(answer) ?? {}, {
    apiVersion: apiVersionOf(resource),
    kind: resource.kind,
    metadata: Object.assign(metadata ?? {}, { name, uid, resourceVersion: textAt(metadata, 'resourceVersion') ?? '' }),
  });
}
