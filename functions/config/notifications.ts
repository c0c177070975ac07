import * as z from 'zod';
import { eventName } from '../model/notification.ts';

// An address with a token in it must not end up in a template or in Git.
const secretName = z.string().regex(/^(?!https?:)./i, 'name the secret that holds the address, not the address');

const patterns = (what: string) =>
  z.array(z.string().min(1)).min(1).optional().describe(`Only these ${what}. * matches anything.`);

const common = {
  urlSecret: secretName.describe('The secret that holds the address. For `lockstep serve`, a file.'),
  events: z.array(eventName).min(1).optional().describe('Only these events.'),
  repositories: patterns('repositories'),
  clusters: patterns('clusters'),
  stacks: patterns('stacks'),
};

const receiver = z.discriminatedUnion('type', [
  z.strictObject({ type: z.literal('slack'), ...common }),
  z.strictObject({
    type: z.literal('webhook'),
    ...common,
    signingSecret: z.string().min(1).describe('The secret that holds the key with which each request is signed.'),
  }),
]);
export type Receiver = z.infer<typeof receiver>;

/** A name becomes part of a storage key, so it stays plain. */
const receiverName = z.string().regex(/^[A-Za-z0-9][\w-]{0,63}$/, 'use up to 64 letters, digits, "_" and "-"');

export const notifications = z
  .record(receiverName, receiver)
  .optional()
  .describe('Who is told of applies, failures and drift, by a name of your choice.');
