import { secretsManager } from '../adapters/aws/secrets.ts';
import { timings } from '../config/timings.ts';
import { variables } from '../config/variables.ts';
import type { Reception } from '../controller/runtime/webhook.ts';
import type { Secret } from '../ports/ports.ts';
import { commonServices } from './lambda.ts';

export function webhookServices(): Reception {
  const given = variables.webhook.parse(process.env);
  const secrets = secretsManager();
  let secret: Secret | undefined;
  let readAt = 0;
  return {
    ...commonServices(given),
    async webhookSecret() {
      // A missing value is not kept, so the first webhook after setup is accepted.
      if (!secret || Date.now() - readAt > timings.secretCache) {
        secret = await secrets.read(given.LOCKSTEP_WEBHOOK_SECRET);
        readAt = Date.now();
      }
      return secret;
    },
  };
}
