import type { JobKey } from '../../../functions/model/job-key.ts';
import type { Delivery, WebhookReader } from '../../../functions/ports/forge.ts';

export interface Sent {
  id: string;
  name: string;
  repository: string;
  keys: JobKey[];
}

export const readMemoryWebhook: WebhookReader = async ({ body }) => {
  const { id, name, repository, keys }: Sent = JSON.parse(body);
  return { is: 'event', id, event: name, repository, keys };
};

/** Delivers at once, unless a test holds the deliveries back. */
export class Webhooks {
  readonly deliveries: Sent[] = [];
  receiver: (delivery: Delivery) => Promise<unknown> = async () => {};
  /** Sees each event, whether or not it is delivered. */
  onSend?: (sent: Sent) => void;
  #held: Sent[] | undefined;

  async send(name: string, repository: string, keys: JobKey[]): Promise<void> {
    const sent = { id: `delivery-${this.deliveries.length}`, name, repository, keys };
    this.deliveries.push(sent);
    this.onSend?.(sent);
    if (this.#held) this.#held.push(sent);
    else await this.redeliver(sent);
  }

  redeliver(sent: Sent): Promise<unknown> {
    return this.receiver({ headers: {}, body: JSON.stringify(sent) });
  }

  hold(): void {
    this.#held ??= [];
  }

  /** `arrange` may reorder the deliveries, or drop some. */
  async release(arrange = (held: Sent[]) => held): Promise<void> {
    const held = arrange(this.#held ?? []);
    this.#held = undefined;
    for (const sent of held) await this.redeliver(sent);
  }

  /** Nothing that people do meanwhile is delivered. */
  async losing<T>(action: () => Promise<T>): Promise<T> {
    this.hold();
    return action().finally(() => this.release(() => []));
  }
}
