import { createHmac } from 'node:crypto';
import type { OperatorConfig } from '../../config/operator.ts';
import { codeOf, InputError, TransientError } from '../../model/errors.ts';
import type { Notification } from '../../model/notification.ts';
import type { Notifier } from '../../ports/notifier.ts';
import type { Secrets } from '../../ports/secrets.ts';
import { proxiedFetch } from '../network/fetch.ts';

/** These statuses say that the message itself is at fault. After any other, a later attempt may succeed. */
const refusals = [400, 413, 422];
const longestRetryAfterSeconds = 3600;

class TooManyRequests extends TransientError {
  override readonly retryAt: number;

  constructor(message: string, seconds: number) {
    super(message);
    this.retryAt = Date.now() + Math.min(seconds, longestRetryAfterSeconds) * 1000;
  }
}

/** Posts to Slack's incoming webhooks, and signed JSON to any other address. It reads the secrets anew for each message. */
export function httpNotifier(
  { name: deployment, notifications }: Pick<OperatorConfig, 'name' | 'notifications'>,
  secrets: Secrets,
  slackMessage: (notification: Notification, deployment?: string) => object,
  timeoutMs = 10_000,
): Notifier {
  async function read(secret: string): Promise<string> {
    const value = (await secrets.read(secret))?.value.trim();
    if (!value) throw new TransientError(`The secret ${secret} is missing or empty. Store its value.`);
    return value;
  }

  async function readAddress(secret: string): Promise<URL> {
    const url = URL.parse(await read(secret));
    if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password) return url;
    throw new TransientError(`The secret ${secret} must hold only an https:// address, without a user or password.`);
  }

  return {
    async send(name, notification) {
      const receiver = notifications?.[name];
      if (!receiver) throw new InputError(`No receiver is named ${name}.`);
      const url = await readAddress(receiver.urlSecret);
      const isSlack = receiver.type === 'slack';
      const body = JSON.stringify(isSlack ? slackMessage(notification, deployment) : { ...notification, deployment });
      const headers = new Headers({ 'content-type': 'application/json', 'user-agent': 'Lockstep' });
      if (!isSlack) {
        const signature = createHmac('sha256', await read(receiver.signingSecret)).update(body);
        headers.set('x-lockstep-signature-256', `sha256=${signature.digest('hex')}`);
      }

      const remedy = `Check the address in the secret ${receiver.urlSecret}.`;
      // A redirect would turn the request into a GET, or take the message to someone else.
      const request = { method: 'POST', headers, body, redirect: 'manual' as const };
      const answer = await proxiedFetch(url, { ...request, signal: AbortSignal.timeout(timeoutMs) }).catch((error) => {
        // The error's own message can quote the address.
        throw new TransientError(
          `The receiver ${name} did not answer (${codeOf(error.cause) ?? error.name}). ${remedy}`,
        );
      });
      await answer.body?.cancel();
      if (answer.ok) return;
      const message = `The receiver ${name} answered with status ${answer.status}.`;
      const retryAfter = Number(answer.headers.get('retry-after'));
      if (refusals.includes(answer.status)) throw new InputError(`${message} It does not take this message.`);
      throw retryAfter > 0 ? new TooManyRequests(message, retryAfter) : new TransientError(`${message} ${remedy}`);
    },
  };
}
