import type { JobKey } from '../../../functions/model/job-key.ts';
import type { Click, Delivery, WebhookReader } from '../../../functions/ports/forge.ts';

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
  receiver: (delivery: Delivery) => Promise<{ status: number } | undefined> = async () => undefined;
  /** Sees each event, whether or not it is delivered. */
  onSend?: (sent: Sent) => void;
  readonly #failed = new Set<Sent>();
  #held: Sent[] | undefined;

  async send(name: string, repository: string, keys: JobKey[]): Promise<void> {
    const sent = { id: `delivery-${this.deliveries.length}`, name, repository, keys };
    this.deliveries.push(sent);
    this.onSend?.(sent);
    if (this.#held) this.#held.push(sent);
    else await this.redeliver(sent);
  }

  async redeliver(sent: Sent): Promise<unknown> {
    const answer = await this.receiver({ headers: {}, body: JSON.stringify(sent) });
    if (answer?.status === 202) this.#failed.delete(sent);
    else this.#failed.add(sent);
    return answer;
  }

  /** As GitHub's log of deliveries has them. */
  clicks(id: number): Click[] {
    return this.deliveries
      .filter(({ name }) => name.startsWith('check_'))
      .map((sent) => ({
        id: sent.id,
        repository: { id, name: sent.repository },
        wasDelivered: !this.#failed.has(sent),
        key: sent.keys[0],
      }));
  }

  hold(): void {
    this.#held ??= [];
  }

  /** `arrange` may reorder the deliveries, or drop some. */
  async release(arrange = (held: Sent[]) => held): Promise<void> {
    for (const sent of this.#held ?? []) this.#failed.add(sent);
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
