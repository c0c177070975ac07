import { type HttpAnswer, type HttpRequest, Transport } from '../adapters/cluster/transport.ts';
import type { Renewing } from '../adapters/renewing.ts';
import { messageOf } from '../model/errors.ts';
import { formatJson, type Json, parseJson } from '../model/json.ts';
import type { ClusterCredential, Log } from '../ports/ports.ts';
import { backoffMs, sleep } from '../ports/retry.ts';
import {
  isStatusError,
  isUntrusted,
  isWebhookDown,
  leavesDoubt,
  reactionTo,
  StatusError,
  Unreachable,
} from './failures.ts';

const mostRefreshes = 2;
const mostRetries = 6;
const mostRetriesWhenThrottled = 20;

/** How many requests a caller should have under way at once. */
export const concurrency = 16;

export interface Call {
  method: HttpRequest['method'];
  path: string;
  query?: Record<string, string | undefined>;
  headers?: Record<string, string>;
  body?: Json;
  /** Runs before each attempt, and throws to stop it. */
  beforeSending?: () => void;
  /** Runs after each attempt that may land although it failed. */
  onDoubt?: () => void;
}

interface Reply {
  body: Json;
  warnings: string[];
}

export interface ApiOptions {
  name: string;
  credential: Renewing<ClusterCredential>;
  log: Log;
  /** Ends retries and keeps new requests from starting. One that is under way still gets its answer. */
  signal?: AbortSignal;
}

/** Calls to one API server for the length of one run, with refresh and retry. */
export class Api {
  readonly #options: ApiOptions;
  readonly #transports = new Map<ClusterCredential, Transport>();
  #quietUntil = 0;
  #unreachable: Unreachable | undefined;

  constructor(options: ApiOptions) {
    this.#options = options;
  }

  get name(): string {
    return this.#options.name;
  }

  async address(): Promise<string> {
    return (await this.#transport()).credential.server;
  }

  async send(call: Call): Promise<Reply> {
    const { credential, log, signal } = this.#options;
    const request = toRequest(call);
    for (let refreshes = 0, retries = 0; ; ) {
      if (this.#quietUntil > Date.now()) await sleep(this.#quietUntil - Date.now(), signal);
      const transport = await this.#transport();
      signal?.throwIfAborted();
      call.beforeSending?.();

      let failure: unknown;
      try {
        const answer = await transport.send(request);
        if (answer.status < 300) return toReply(answer);
        failure = new StatusError(answer);
        this.#heedRetryAfter(answer);
      } catch (error) {
        failure = error;
      }
      if (leavesDoubt(failure)) call.onDoubt?.();

      const reaction = isStatusError(failure) ? reactionTo(failure) : 'retry';
      if (reaction === 'final') throw failure;
      if (reaction === 'refresh') {
        if (refreshes++ === mostRefreshes) {
          this.#giveUp('refuses the credential (401), also after a refresh. Renew it, or restore its access.');
        }
        if (credential.refuse(transport.credential)) {
          log.info(`Cluster ${this.name} refused the credential, so it is refreshed`);
          log.measure('Refreshes', 1);
        }
        continue;
      }
      if (retries === retriesFor(failure)) {
        if (isStatusError(failure)) throw failure;
        const { server } = transport.credential;
        this.#giveUp(
          `cannot be reached at ${server}: ${messageOf(failure)}. Check its address, certificate and network.`,
        );
      }
      log.measure('Retries', 1);
      await sleep(backoffMs(retries++), signal);
    }
  }

  close(): void {
    for (const transport of this.#transports.values()) transport.close();
  }

  async #transport(): Promise<Transport> {
    if (this.#unreachable) throw this.#unreachable;
    const credential = await this.#options.credential
      .current()
      .catch((error) => this.#giveUp(`has no usable credential. ${messageOf(error)}`));
    const transport = this.#transports.get(credential) ?? new Transport(credential);
    this.#transports.set(credential, transport);
    return transport;
  }

  // All requests hold back, not only the one that was told to.
  #heedRetryAfter({ status, headers }: HttpAnswer): void {
    const seconds = Number(headers['retry-after']?.[0]);
    if (status === 429 && seconds > 0) this.#quietUntil = Date.now() + Math.min(seconds, 60) * 1000;
  }

  #giveUp(why: string): never {
    this.#unreachable ??= new Unreachable(`Cluster ${this.name} ${why}`);
    throw this.#unreachable;
  }
}

function retriesFor(failure: unknown): number {
  if (!isStatusError(failure)) return isUntrusted(failure) ? 0 : mostRetries;
  // The engine knows whether this very change is starting the webhook, and waits longer if so.
  if (isWebhookDown(failure)) return 2;
  return failure.status === 429 ? mostRetriesWhenThrottled : mostRetries;
}

function toRequest({ method, path, query, headers, body }: Call): HttpRequest {
  const search = new URLSearchParams({ timeout: '30s' });
  for (const [key, value] of Object.entries(query ?? {})) if (value !== undefined) search.set(key, value);
  return {
    method,
    url: `${path}?${search}`,
    headers: { accept: 'application/json', 'content-type': 'application/json', 'user-agent': 'lockstep', ...headers },
    body: body === undefined ? undefined : asYamlToo(formatJson(body)),
  };
}

// The server reads an apply's body as YAML, which folds or refuses these characters unless they are escaped.
function asYamlToo(json: string): string {
  const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return json.replace(/[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g, escaped);
}

function toReply({ body, headers }: HttpAnswer): Reply {
  const unquote = (header: string) => header.replace(/^\d+ \S+ "(.*)"$/, '$1').replace(/\\(.)/g, '$1');
  try {
    return { body: parseJson(body), warnings: (headers.warning ?? []).map(unquote) };
  } catch {
    // The parser's own message quotes the text, which may hold a Secret.
    throw new Error('its answer is not JSON');
  }
}
