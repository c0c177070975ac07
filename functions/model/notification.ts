import * as z from 'zod';

/** The most urgent comes first. */
export const eventName = z.enum([
  'failed',
  'unhealthy',
  'waiting',
  'overridden',
  'rolled-back',
  'drifted',
  'recovered',
  'applied',
]);
export type EventName = z.infer<typeof eventName>;

/** Something that happened to one stack. A webhook receives it as it is, so its fields are a public format. */
export const stackEvent = z.object({
  /** The same when the event is delivered twice. */
  id: z.string(),
  event: eventName,
  at: z.string(),
  repository: z.string(),
  stack: z.string(),
  cluster: z.string(),
  commit: z.string(),
  title: z.string(),
  /** Plain text, which may quote what a user wrote. */
  cause: z.string().optional(),
  /** A sentence in Markdown. */
  nextStep: z.string().optional(),
  pullRequests: z.array(z.number()),
  /** Where to read more and give commands: the drift issue, the newest of the pull requests, or else the commit. */
  url: z.string(),
});
export type StackEvent = z.infer<typeof stackEvent>;

/** Stands for the many events of one merge or one drift check. */
export interface Summary {
  id: string;
  event: 'summary';
  repository: string;
  title: string;
  /** The most urgent comes first. */
  events: StackEvent[];
}

export type Notification = StackEvent | Summary | { id: string; event: 'trial'; title: string };
