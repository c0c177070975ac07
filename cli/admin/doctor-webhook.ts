import { createHmac } from 'node:crypto';
import { proxiedFetch } from '../../functions/adapters/network/fetch.ts';
import { messageOf } from '../../functions/model/errors.ts';
import { type Diagnosis, failed, ok } from '../../functions/model/finding.ts';

/** Sends the ping that GitHub sends to a new webhook. It starts no job. */
export async function checkWebhook(secret: string | undefined, url: string): Promise<Diagnosis> {
  if (!secret) return failed('It has no secret, so it refuses every delivery. Run lockstep setup.');
  const body = '{}';
  const signature = `sha256=${createHmac('sha256', secret).update(body).digest('hex')}`;
  const headers = { 'content-type': 'application/json', 'x-github-event': 'ping', 'x-hub-signature-256': signature };
  try {
    const { status } = await proxiedFetch(url, { method: 'POST', headers, body, signal: AbortSignal.timeout(10_000) });
    if (status === 202) return ok('It accepts a ping that is signed with the stored secret.');
    if (status === 401) return failed('It refuses the stored secret. If that has just changed, try again in a minute.');
    return failed(`${url} answers a signed ping with status ${status}. See Lockstep's log.`);
  } catch (error) {
    return failed(`${url} did not answer: ${messageOf(error)}. Check this machine's network, and Lockstep's log.`);
  }
}
