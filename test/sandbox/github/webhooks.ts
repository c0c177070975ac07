import { createHmac, randomUUID } from 'node:crypto';
import { userJson } from './people.ts';
import { repoJson } from './shapes.ts';
import { restSpec, webhookSpec } from './spec.ts';
import { type App, installationsOn, type Repo } from './world.ts';

const ANSWER_DUE_MS = 30_000;

export type Delivery = {
  id: string;
  app: App;
  event: string;
  /** The event with its action, such as `pull_request.opened`. */
  name: string;
  payload: object;
  at: number;
  /** The receiver's HTTP status, or why there is none. */
  status: number | 'pending' | 'held' | 'lost' | 'unanswered';
};

/** Sends signed webhooks, one at a time. As on GitHub, a failed one is never retried. */
export class Webhooks {
  readonly deliveries: Delivery[] = [];
  readonly #violations: string[];
  readonly #stopped = new AbortController();
  #losses: { name: string; times: number }[] = [];
  #holding = false;
  #queue = Promise.resolve();

  constructor(violations: string[]) {
    this.#violations = violations;
  }

  send(app: App, event: string, fields) {
    if (!app.hookUrl) return;
    const name = fields.action ? `${event}.${fields.action}` : event;
    const [spec, schema] = schemaOf(name.replace(/[._]/g, '-'));
    const payload = spec.complete(schema, fields);
    const problem = spec.problem(schema, payload);
    if (problem) this.#violations.push(`Webhook ${name}: ${problem}`);

    const delivery: Delivery = { id: randomUUID(), app, event, name, payload, at: Date.now(), status: 'held' };
    this.deliveries.push(delivery);
    const loss = this.#losses.find((loss) => loss.times > 0 && name.startsWith(loss.name));
    if (loss) {
      loss.times--;
      delivery.status = 'lost';
    } else if (!this.#holding) this.#enqueue(delivery);
  }

  /** Loses the next deliveries whose name starts so, until the returned function is called. */
  lose(name = '', times = Number.POSITIVE_INFINITY) {
    const loss = { name, times };
    this.#losses.push(loss);
    return () => {
      loss.times = 0;
    };
  }

  hold() {
    this.#holding = true;
  }

  /** Sends what was held, in the order that `reorder` gives. */
  release(reorder = (held: Delivery[]) => held) {
    this.#holding = false;
    for (const delivery of reorder(this.deliveries.filter(({ status }) => status === 'held'))) this.#enqueue(delivery);
    return this.delivered();
  }

  /** Sends all that was held at the same time. */
  async releaseAtOnce() {
    this.#holding = false;
    await Promise.all(this.deliveries.filter(({ status }) => status === 'held').map((each) => this.#deliver(each)));
  }

  /** Sends a delivery again under the same id, and gives the record of the new try. */
  async redeliver(delivery: Delivery) {
    const again = { ...delivery };
    this.deliveries.push(again);
    this.#enqueue(again);
    await this.delivered();
    return again;
  }

  /** Resolves once everything sent so far has been answered. */
  delivered() {
    return this.#queue;
  }

  stop() {
    this.#stopped.abort();
    return this.delivered();
  }

  #enqueue(delivery: Delivery) {
    delivery.status = 'pending';
    this.#queue = this.#queue.then(() => this.#deliver(delivery));
  }

  async #deliver(delivery: Delivery) {
    delivery.status = 'pending';
    delivery.status = await this.#post(delivery).catch(() => 'unanswered' as const);
  }

  async #post({ id, app, event, payload }: Delivery) {
    const body = JSON.stringify(payload);
    const response = await fetch(app.hookUrl, {
      method: 'POST',
      body,
      redirect: 'manual',
      signal: AbortSignal.any([this.#stopped.signal, AbortSignal.timeout(ANSWER_DUE_MS)]),
      headers: {
        connection: 'close',
        'content-type': 'application/json',
        'x-github-event': event,
        'x-github-delivery': id,
        'x-github-hook-installation-target-id': String(app.id),
        'x-github-hook-installation-target-type': 'integration',
        'x-hub-signature-256': `sha256=${createHmac('sha256', app.webhookSecret).update(body).digest('hex')}`,
      },
    });
    await response.arrayBuffer();
    return response.status;
  }
}

/** The description of the REST API is the newer of the two, and alone knows stacked pull requests. */
function schemaOf(name: string) {
  const described = webhookSpec.document.webhooks[name];
  if (described) return [webhookSpec, webhookSpec.jsonSchemaOf(described.post.requestBody)];
  return [restSpec, restSpec.document.components.schemas[`webhook-${name}`]];
}

/** Tells each installed App that subscribes to the event, or only the App named. */
export function announce(repo: Repo, event: string, sender: string, fields: object, onlyAppId?: number) {
  for (const { id, app } of installationsOn(repo)) {
    if (!app.events.includes(event) || (onlyAppId && app.id !== onlyAppId)) continue;
    const context = { repository: repoJson(repo), sender: userJson(sender), installation: { id } };
    repo.world.webhooks.send(app, event, { ...fields, ...context });
  }
}
