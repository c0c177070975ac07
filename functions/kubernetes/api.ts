import { messageOf } from '../model/errors.ts';
import { formatJson, type Json, parseJson } from '../model/json.ts';
import type { Clock } from '../ports/clock.ts';
import type { ApiRequest, ApiResponse, Connection, Session } from '../ports/clusters.ts';
import type { Log } from '../ports/log.ts';
import { backoffMs, retry } from '../ports/retry.ts';
import {
  ClusterError,
  isStatusError,
  isUntrusted,
  isWebhookDown,
  leavesDoubt,
  reactionTo,
  refusedImpersonation,
  StatusError,
  Unreachable,
} from './failures.ts';

const mostRefreshes = 2;
const mostRetries = 6;
const mostRetriesWhenThrottled = 20;

/** How many requests a caller should have under way at once. */
export const concurrency = 16;

export interface Call {
  method: ApiRequest['method'];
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
  connection: Connection;
  clock: Clock;
  log: Log;
  /** Ends retries and keeps new requests from starting. One that is under way still gets its answer. */
  signal?: AbortSignal;
}

/** Calls to one API server for the length of one run, with refresh and retry. */
export class Api {
  readonly #options: ApiOptions;
  #quietUntil = 0;
  #unreachable: Unreachable | undefined;

  constructor(options: ApiOptions) {
    this.#options = options;
  }

  get name(): string {
    return this.#options.name;
  }

  async address(): Promise<string> {
    return (await this.#session()).server;
  }

  send(call: Call): Promise<Reply> {
    const { clock, log, signal } = this.#options;
    const request = toRequest(call);
    let [refreshes, retries] = [0, 0];
    /** Undefined until the request is on its way. An error before that is not the server's, and is not retried. */
    let sentIn: Session | undefined;

    const pauseAfter = (failure: unknown): number | false => {
      if (!sentIn) return false;
      this.#assertMayImpersonate(failure);
      if (leavesDoubt(failure)) call.onDoubt?.();
      const reaction = isStatusError(failure) ? reactionTo(failure) : 'retry';
      if (reaction === 'final') return false;
      if (reaction === 'refresh') {
        this.#refresh(sentIn, refreshes++);
        return 0;
      }
      if (retries < retriesFor(failure)) {
        log.measure('Retries', 1);
        return backoffMs(clock, retries++);
      }
      if (isStatusError(failure)) return false;
      const remedy = 'Check its address, certificate and network.';
      this.#giveUp(`cannot be reached at ${sentIn.server}: ${messageOf(failure)}. ${remedy}`);
    };

    return retry(clock, { when: pauseAfter, signal }, async () => {
      sentIn = undefined;
      if (this.#quietUntil > clock.now()) await clock.sleep(this.#quietUntil - clock.now(), signal);
      const session = await this.#session();
      call.beforeSending?.();
      signal?.throwIfAborted();
      sentIn = session;
      const answer = await session.send(request);
      if (answer.status < 300) return toReply(answer);
      this.#heedRetryAfter(answer);
      throw new StatusError(answer);
    });
  }

  close(): void {
    this.#options.connection.close();
  }

  async #session(): Promise<Session> {
    if (this.#unreachable) throw this.#unreachable;
    return this.#options.connection
      .session()
      .catch((error) => this.#giveUp(`has no usable credential. ${messageOf(error)}`));
  }

  // Left as a 403, this would pass for something that RBAC hides and that Lockstep can do without.
  #assertMayImpersonate(failure: unknown): void {
    const refused = refusedImpersonation(failure);
    if (!refused) return;
    const { user, namespace, name } = refused;
    throw new ClusterError(
      `Cluster ${this.name} does not let Lockstep's credential (${user}) impersonate the ServiceAccount ${namespace}/${name}. ` +
        `Grant it the verb impersonate on that ServiceAccount in RBAC, or correct the stack's serviceAccount.`,
    );
  }

  #refresh(session: Session, earlierRefreshes: number): void {
    if (earlierRefreshes === mostRefreshes)
      this.#giveUp('refuses the credential (401), also after a refresh. Renew it, or restore its access.');
    if (!session.refuseCredential()) return;
    this.#options.log.info(`Cluster ${this.name} refused the credential, so it is refreshed`);
    this.#options.log.measure('Refreshes', 1);
  }

  // All requests hold back, not only the one that was told to.
  #heedRetryAfter({ status, headers }: ApiResponse): void {
    const seconds = Number(headers['retry-after']?.[0]);
    if (status === 429 && seconds > 0) this.#quietUntil = this.#options.clock.now() + Math.min(seconds, 60) * 1000;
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

function toRequest({ method, path, query, headers, body }: Call): ApiRequest {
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

function toReply({ body, headers }: ApiResponse): Reply {
  const unquote = (header: string) => header.replace(/^\d+ \S+ "(.*)"$/, '$1').replace(/\\(.)/g, '$1');
  try {
    return { body: parseJson(body), warnings: (headers.warning ?? []).map(unquote) };
  } catch {
    // The parser's own message quotes the text, which may hold a Secret.
    throw new Error('its answer is not JSON');
  }
}
