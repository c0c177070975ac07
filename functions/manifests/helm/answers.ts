import * as z from 'zod';
import { InputError } from '../../model/errors.ts';
import type { Json } from '../../model/json.ts';
import { isJsonObject } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import type { RenderAnswer } from '../../ports/renderer.ts';
import type { ClusterLookups, LookupRequest } from '../rendering.ts';
import { type Callers, withLookupsPipedTo } from './callers.ts';
import type { Files } from './calls.ts';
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

/** What the calls in one file, the caller, are shown in place of an object. Undefined hides the object. */
export type View = (object: KubeObject, lookup: Lookup, caller: string) => KubeObject | undefined;

/** The answers to a chart's lookups, as one view shows them. */
export class Answers {
  readonly #find: ClusterLookups['find'];
  readonly #view: View;
  /** By their arguments, as the chart encodes them. */
  readonly #lookups: Map<string, Lookup>;
  /** The files that call `lookup`, in all charts that were rendered. */
  readonly callers: Set<string>;

  constructor(
    find: ClusterLookups['find'],
    view: View,
    lookups = new Map<string, Lookup>(),
    callers = new Set<string>(),
  ) {
    this.#find = find;
    this.#view = view;
    this.#lookups = lookups;
    this.callers = callers;
  }

  get lookups(): Lookup[] {
    return [...this.#lookups.values()];
  }

  /** Another view of the same reads. */
  seenAs(view: View): Answers {
    return new Answers(this.#find, view, this.#lookups, this.callers);
  }

  /** The answers of a cluster in which each lookup finds what `change` gives. */
  changedBy(change: (lookup: Lookup) => Lookup['objects']): Answers {
    const find = async (request: LookupRequest) => change({ request, objects: await this.#find(request) });
    const lookups = new Map([...this.#lookups].map(([key, each]) => [key, { ...each, objects: change(each) }]));
    return new Answers(find, this.#view, lookups, this.callers);
  }

  /** Renders until the chart asks for nothing new. */
  async render(files: Files, callers: Callers, run: (files: Files) => Promise<RenderAnswer>): Promise<RenderAnswer> {
    const paths = [...callers.keys()];
    for (const path of paths) this.callers.add(path);
    // An include gives only text, so the helper leaves its answer in the map that it is called with.
    const pipeline = (path: string) =>
      `set ($lockstep := dict "caller" ${paths.indexOf(path)}) "arguments" | include "${helper}" | get $lockstep`;
    const rewritten = withLookupsPipedTo(files, callers, pipeline);
    for (;;) {
      const answer = await run(new Map([...rewritten, [`${chartFolder}/templates/_lockstep.tpl`, this.#table(paths)]]));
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

  #table(callers: string[]): Uint8Array {
    const rows = [...this.#lookups].flatMap(([key, lookup]) => {
      const answers = callers.map((caller) => asCode(this.#answerTo(lookup, caller)));
      return [...new Set(answers)].map((answer) => {
        const askers = answers.flatMap((each, at) => (each === answer ? at : []));
        return `{{ if and (eq $key "${key}") (has .caller (list ${askers.join(' ')})) }}{{ $_ := set . "answer" ${answer} }}{{ end }}`;
      });
    });
    return Buffer.from(
      `{{ define "${helper}" }}{{ $key := toJson .arguments | b64enc }}${rows.join('')}` +
        '{{ if not (hasKey . "answer") }}{{ required (printf "lockstep-lookup:%s:" $key) "" }}{{ end }}answer{{ end }}',
    );
  }

  #answerTo(lookup: Lookup, caller: string): Json {
    const { apiVersion, kind, name } = lookup.request;
    const items = lookup.objects
      ?.map((object) => this.#view(object, lookup, caller))
      .filter((each) => each !== undefined);
    if (!items) return {};
    return name ? (items[0] ?? {}) : { apiVersion, kind: `${kind}List`, metadata: {}, items };
  }
}

/** As an expression of a template. `fromJson` would give a float where Helm's `lookup` gives an int64. */
function asCode(value: Json | undefined): string {
  if (value === null || value === undefined) return 'nil';
  if (Array.isArray(value)) return `(list ${value.map(asCode).join(' ')})`;
  if (isJsonObject(value)) {
    const entries = Object.entries(value).filter(([, child]) => child !== undefined);
    return `(dict ${entries.flat().map(asCode).join(' ')})`;
  }
  if (typeof value === 'bigint' || Number.isSafeInteger(value)) return `(int64 "${value}")`;
  return typeof value === 'number' ? `(float64 "${value}")` : JSON.stringify(value);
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
