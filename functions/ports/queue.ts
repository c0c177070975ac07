export type QueueName = 'plan' | 'apply';

export interface Message {
  queue: QueueName;
  /** Messages of one group are handled in order, one at a time. Any text. */
  group: string;
  /** A message whose id was seen in the last five minutes is dropped. Any text. */
  id: string;
  body: string;
}

export interface Queue {
  /** Resolves only once every message is stored. */
  send(messages: Message[]): Promise<void>;
}
