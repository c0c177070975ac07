import { TransientError } from '../../functions/model/errors.ts';
import type { Notification } from '../../functions/model/notification.ts';
import type { Notifier } from '../../functions/ports/notifier.ts';
import type { Loose } from '../sandbox/api.ts';

export class MemoryNotifier implements Notifier {
  /** The receivers that do not answer. */
  readonly dead = new Set<string>();
  onSend: ((receiver: string, notification: Loose) => void) | undefined;
  readonly #received = new Map<string, Loose[]>();

  async send(receiver: string, notification: Notification): Promise<void> {
    if (this.dead.has(receiver)) throw new TransientError(`The receiver ${receiver} did not answer.`);
    this.#received.set(receiver, [...(this.#received.get(receiver) ?? []), JSON.parse(JSON.stringify(notification))]);
    this.onSend?.(receiver, notification);
  }

  /** What a receiver has got since it was last asked. */
  take(receiver: string): Loose[] {
    const received = this.#received.get(receiver) ?? [];
    this.#received.delete(receiver);
    return received;
  }
}
