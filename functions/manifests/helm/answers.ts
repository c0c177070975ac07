import * as z from 'zod';
import { InputError } from '../../model/errors.ts';
import type { Json } from '../../model/json.ts';
import { formatJson } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import type { RenderAnswer } from '../../ports/renderer.ts';
import type { ClusterLookups, LookupRequest } from '../rendering.ts';
import { withLookupsPipedTo } from './calls.ts';
import { chartFolder } from './layout.ts';

// The renderer has no credential, so it cannot run `lookup`. Each call reads a table in the chart instead. A call that the
// table lacks makes Helm fail with its arguments. Lockstep then reads the cluster, adds the answer, and renders again.

const mostLookups = 100;
const helper = 'lockstep.lookup';
const lookupArguments = z.tuple([z.string(), z.string(), z.string(), z.string()]);

export interface Lookup {
  request: LookupRequest;
  /** Undefined if Lockstep may not read them. */
  objects: KubeObject[] | undefined;
}

/** What a chart is shown in place of an object. Undefined hides the object. */
export type View = (object: KubeObject, lookup: Lookup) => Json | undefined;

/** The answers to a chart's lookups, as one view shows them. */
export class Answers {
  readonly #find: ClusterLookups['find'];
  readonly #view: View;
  /** By their arguments, as the chart encodes them. */
  readonly #lookups: Map<string, Lookup>;

  constructor(find: ClusterLookups['find'], view: View, lookups = new Map<string, Lookup>()) {
    this.#find = find;
    this.#view = view;
    this.#lookups = lookups;
  }

  get lookups(): Lookup[] {
    return [...this.#lookups.values()];
  }

  /** Another view of the same reads. */
  seenAs(view: View): Answers {
    return new Answers(this.#find, view, this.#lookups);
  }

  /** Renders until the chart asks for nothing new. */
  async render(
    files: Map<string, Uint8Array>,
    run: (files: Map<string, Uint8Array>) => Promise<RenderAnswer>,
  ): Promise<RenderAnswer> {
    const rewritten = withLookupsPipedTo(files, `include "${helper}" | fromJson`);
    for (;;) {
      const answer = await run(new Map([...rewritten, [`${chartFolder}/templates/_lockstep.tpl`, this.#table()]]));
      const key = 'refusal' in answer && /lockstep-lookup:([\w+/=]+):/.exec(answer.refusal)?.[1];
      const request = key && !this.#lookups.has(key) && requestIn(key);
      if (!request) return answer;
      if (this.#lookups.size === mostLookups)
        throw new InputError(
          `The chart makes more than ${mostLookups} different lookups. Turn some off in its values.`,
        );
      this.#lookups.set(key, { request, objects: await this.#find(request) });
    }
  }

  #table(): Uint8Array {
    const answerTo = (lookup: Lookup) => {
      const items = lookup.objects?.flatMap((object) => this.#view(object, lookup) ?? []) ?? [];
      return formatJson(lookup.request.name ? (items[0] ?? {}) : items.length > 0 ? { items } : {});
    };
    const table = Object.fromEntries([...this.#lookups].map(([key, lookup]) => [key, answerTo(lookup)]));
    return Buffer.from(
      `{{ define "${helper}" }}{{ $key := toJson . | b64enc }}` +
        `{{ $table := b64dec "${Buffer.from(JSON.stringify(table)).toString('base64')}" | fromJson }}` +
        '{{ get $table $key | required (printf "lockstep-lookup:%s:" $key) }}{{ end }}',
    );
  }
}

function requestIn(key: string): LookupRequest | undefined {
  try {
    const [apiVersion, kind, namespace, name] = lookupArguments.parse(
      JSON.parse(Buffer.from(key, 'base64').toString()),
    );
    return { apiVersion, kind, namespace, name };
  } catch {
    return undefined;
  }
}
