import * as z from 'zod';

/** By GitHub's clock, which counts whole seconds. In the form of `toISOString`, so that times compare as text. */
export const time = z.iso.datetime({ offset: true }).transform((text) => new Date(text).toISOString());

/** GitHub shows a deleted account as "ghost". */
export const login = z
  .object({ login: z.string() })
  .nullable()
  .transform((user) => user?.login ?? 'ghost');

export const appId = z
  .object({ id: z.number() })
  .nullish()
  .transform((app) => app?.id);

export const withId = z.object({ id: z.number() });
export const withSha = z.object({ sha: z.string() });
export const ignored = z.unknown();

const withRef = z.object({ ref: z.string() });
export const stacked = z.object({ base: withRef, stack: z.object({ base: withRef }).nullish() });

/** Each layer of a stack of pull requests is merged into the trunk, and must pass the trunk's checks. */
export function trunkOf({ base, stack }: z.infer<typeof stacked>): string {
  return (stack?.base ?? base).ref;
}

export const longTextBytes = 65_535;
const ellipsis = '…';

/** Some of GitHub's limits count characters and some count bytes. A text that fits in bytes fits both. */
export function clip(text: string, bytes: number): string {
  if (Buffer.byteLength(text) <= bytes) return text;
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(bytes - Buffer.byteLength(ellipsis)));
  return text.slice(0, read) + ellipsis;
}

/** The marker comes first, where neither clipping nor text that we quote can reach. */
export function marked(marker: string, body: string): string {
  return clip(body.startsWith(marker) ? body : `${marker}\n${body}`, longTextBytes);
}
