import type { Notification } from '../model/notification.ts';

export interface Notifier {
  /**
   * Sends to one of the operator's receivers, by its name. Throws a TransientError if another attempt may succeed, and
   * an InputError if the receiver will never take this message. No error quotes the address.
   */
  send(receiver: string, notification: Notification): Promise<void>;
}
