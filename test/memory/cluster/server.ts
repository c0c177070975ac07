import { isDeepStrictEqual } from 'node:util';
import type { Clock } from '../../../functions/ports/clock.ts';
import type { ApiRequest, ApiResponse } from '../../../functions/ports/clusters.ts';
import type { Loose } from '../../sandbox/api.ts';
import { applied, mergePatch, updated } from './fields.ts';
import { asStored, builtInKinds, discoveryOf, immutableField, type Kind, kindDefinedBy } from './kinds.ts';
import { Objects } from './objects.ts';

const route = /^\/(?:api|apis\/([^/]+))\/[^/]+(?:\/namespaces\/([^/]+)(?=\/))?\/([^/]+)(?:\/([^/]+))?$/;

interface Target {
  kind: Kind;
  namespace?: string;
  name?: string;
  query: URLSearchParams;
}

export function answer(status: number, body: object): ApiResponse {
  return { status, headers: {}, body: JSON.stringify(body) };
}

export function refusal(status: number, message: string, details = {}): ApiResponse {
  return answer(status, { kind: 'Status', message, details });
}

/** As much of an API server as the service's scenarios need. It checks no schema and adds no defaults. */
export class ApiServer {
  readonly objects: Objects;
  /** Sees each object that is written or dry-run, and gives a reason to deny it. */
  admit?: (object: Loose) => string | undefined;
  readonly #clock: Clock;

  constructor(clock: Clock) {
    this.#clock = clock;
    this.objects = new Objects(clock);
  }

  handle({ method, url, headers, body }: ApiRequest): ApiResponse {
    const [path, search] = url.split('?');
    const definitions = this.objects.all().filter(({ kind, status }) => kind === 'CustomResourceDefinition' && status);
    const kinds = [...builtInKinds, ...definitions.map(kindDefinedBy)];
    if (path === '/api' || path === '/apis')
      return answer(200, discoveryOf(kinds.filter(({ group }) => (group === '') === (path === '/api'))));

    const [, group = '', namespace, plural, name] = route.exec(path) ?? [];
    const kind = kinds.find((each) => each.group === group && each.plural === plural);
    if (!kind) return refusal(404, 'the server could not find the requested resource');
    const sent = body && asStored(JSON.parse(body));
    const target = { kind, namespace, name: name ?? sent?.metadata?.name, query: new URLSearchParams(search) };
    if (method === 'GET' && !name) return this.#list(target);

    const live = this.objects.get(kind.kind, namespace, target.name);
    const isApply = headers['content-type'] === 'application/apply-patch+yaml';
    if (!live && !isApply && method !== 'POST') return refusal(404, `${plural} "${name}" not found`, { name });
    if (method === 'GET') return answer(200, live);

    const { uid, resourceVersion } = (method === 'DELETE' ? sent?.preconditions : sent.metadata) ?? {};
    const isStale = live && resourceVersion && resourceVersion !== live.metadata.resourceVersion;
    if (isStale || (uid && method !== 'POST' && uid !== live?.metadata.uid))
      return refusal(409, `Operation cannot be fulfilled on ${plural} "${name}": the object has been modified`);
    if (method === 'DELETE') {
      if (sent?.propagationPolicy === 'Orphan') this.objects.orphanDependentsOf(live);
      this.objects.delete(live, headers['user-agent']);
      return answer(200, { kind: 'Status' });
    }
    const [manager, time] = [target.query.get('fieldManager') ?? 'someone', new Date(this.#clock.now()).toISOString()];
    const old = method === 'POST' ? undefined : live;
    const next = isApply
      ? applied(old, sent, manager, time)
      : updated(old, method === 'PATCH' ? mergePatch(old, sent) : sent, manager, time);
    const refused = this.#check(target, old, next);
    if (refused) return refused;
    if (live && !old) return refusal(409, `${plural} "${target.name}" already exists`);
    const whole = this.#complete(target, old, next);
    return answer(
      old ? 200 : 201,
      target.query.has('dryRun') ? whole : this.objects.save(whole, headers['user-agent']),
    );
  }

  #list({ kind, namespace, query }: Target): ApiResponse {
    const labels = query.get('labelSelector')?.split(',') ?? [];
    const isListed = ({ kind: name, metadata }: Loose) =>
      name === kind.kind &&
      (!namespace || metadata.namespace === namespace) &&
      labels.map((label) => label.split('=')).every(([key, value]) => metadata.labels?.[key] === value);
    return answer(200, { items: this.objects.all().filter(isListed) });
  }

  #check({ kind, namespace, name }: Target, live: Loose, next: Loose): ApiResponse | undefined {
    const home = namespace && this.objects.get('Namespace', undefined, namespace);
    if (namespace && !home) return refusal(404, `namespaces "${namespace}" not found`, { name: namespace });
    if (!live && home?.metadata.deletionTimestamp) {
      const why = `unable to create new content in namespace ${namespace} because it is being terminated`;
      return refusal(403, `${kind.plural} "${name}" is forbidden: ${why}`);
    }
    const field = live && immutableField(live, next);
    if (field) {
      const causes = [{ field, message: 'Forbidden: field is immutable' }];
      return refusal(422, `${kind.kind} "${name}" is invalid: ${field}: Forbidden: field is immutable`, { causes });
    }
    const denial = this.admit?.(next);
    return denial ? refusal(400, `admission webhook "policy.example.com" denied the request: ${denial}`) : undefined;
  }

  #complete({ kind, namespace }: Target, live: Loose, { status: _, ...next }: Loose): Loose {
    const { uid = this.#clock.randomId(), resourceVersion, deletionTimestamp, generation = 0 } = live?.metadata ?? {};
    const serverSet = {
      namespace,
      uid,
      resourceVersion,
      creationTimestamp: live?.metadata.creationTimestamp ?? new Date(this.#clock.now()).toISOString(),
      deletionTimestamp,
      generation: generation + Number(!live || !isDeepStrictEqual(live.spec, next.spec)),
    };
    const apiVersion = [kind.group, kind.version].filter(Boolean).join('/');
    const metadata = { ...next.metadata, ...serverSet };
    return JSON.parse(JSON.stringify({ ...next, apiVersion, kind: kind.kind, metadata, status: live?.status }));
  }
}
