import { secretsManager } from '../adapters/aws/secrets.ts';
import { gitHubWebhooks } from '../adapters/github/events.ts';
import { systemClock } from '../adapters/local/clock.ts';
import { timings } from '../config/timings.ts';
import { variables } from '../config/variables.ts';
import type { WebhookServices } from '../controller/runtime/webhook.ts';
import type { Secret } from '../ports/secrets.ts';
import { commonServices } from './lambda.ts';

export function webhookServices(): WebhookServices {
  const given = variables.webhook.parse(process.env);
  const secrets = secretsManager();
  let secret: Secret | undefined;
  let readAt = 0;
  async function currentSecret() {
    // A missing value is not kept, so the first webhook after setup is accepted.
    if (!secret || Date.now() - readAt > timings.secretCache) {
      secret = await secrets.read(given.LOCKSTEP_WEBHOOK_SECRET);
      readAt = Date.now();
    }
    return secret;
  }
  const { config, queue, log } = commonServices(given);
  return { readWebhook: gitHubWebhooks(config, currentSecret), queue, clock: systemClock, log };
}
