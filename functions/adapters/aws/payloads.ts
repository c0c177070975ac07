// How a request reaches the render function, and its answer comes back. That function has no right to the bucket.

import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import { deserialize, serialize } from 'node:v8';
import { gunzipSync, gzipSync } from 'node:zlib';
import * as z from 'zod';
import { InputError, problem, TransientError } from '../../model/errors.ts';
import type { Renderer } from '../../ports/renderer.ts';

// An invocation carries 6 MB each way, and base64 adds a third.
const mostInlineBytes = 4_000_000;
const transferMs = 60_000;
const cipher = 'aes-256-gcm';
const [nonceBytes, tagBytes] = [12, 16];

/** Presigned URLs of one S3 object, and the key that encrypts it. Manifests hold Secrets, so the key is stored nowhere. */
const spill = z.object({ put: z.url(), get: z.url(), key: z.string() });
export type SpillLocation = z.infer<typeof spill>;

/** Without `inline`, the content is spilled to S3. */
export const payload = z.object({ inline: z.string().optional() });
type Payload = z.infer<typeof payload>;

export const renderEvent = z.object({ spill, request: payload });
export type RenderEvent = z.infer<typeof renderEvent>;

export const renderResult = z.union([
  z.object({ output: z.string() }),
  z.object({ refusal: z.string() }),
  z.object({ problems: z.array(problem) }),
  z.object({ failure: z.string() }),
]);

export const newKey = () => randomBytes(32).toString('base64');

export async function pack(content: unknown, { put, key }: SpillLocation): Promise<Payload> {
  const bytes = gzipSync(serialize(content));
  if (bytes.length <= mostInlineBytes) return { inline: bytes.toString('base64') };
  const nonce = randomBytes(nonceBytes);
  const sealer = createCipheriv(cipher, Buffer.from(key, 'base64'), nonce);
  const body = Buffer.concat([nonce, sealer.update(bytes), sealer.final(), sealer.getAuthTag()]);
  await transfer(put, { method: 'PUT', body });
  return {};
}

export async function unpack({ inline }: Payload, { get, key }: SpillLocation) {
  if (inline) return deserialize(gunzipSync(Buffer.from(inline, 'base64')));
  const sealed = await transfer(get, { method: 'GET' });
  const opener = createDecipheriv(cipher, Buffer.from(key, 'base64'), sealed.subarray(0, nonceBytes));
  opener.setAuthTag(sealed.subarray(-tagBytes));
  return deserialize(
    gunzipSync(Buffer.concat([opener.update(sealed.subarray(nonceBytes, -tagBytes)), opener.final()])),
  );
}

/** The render function's side of `lambdaRenderer`. */
export async function answerRender(render: Renderer, { request, spill }: RenderEvent): Promise<Payload> {
  const result = await render(await unpack(request, spill)).catch((error) => {
    if (error instanceof InputError) return { problems: error.problems };
    if (error instanceof TransientError) return { failure: error.message };
    throw error;
  });
  return pack(result, spill);
}

// The URL is a credential and S3's answer can quote it, so the error holds neither.
async function transfer(url: string, request: RequestInit): Promise<Buffer> {
  const response = await fetch(url, { ...request, signal: AbortSignal.timeout(transferMs) });
  const body = Buffer.from(await response.arrayBuffer());
  if (response.ok) return body;
  throw new TransientError(`S3 answered ${response.status} to the ${request.method} of a large stack under renders/.`);
}
