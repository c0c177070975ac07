import type { Services } from '../../../functions/controller/services.ts';
import { type Job, messageFor, storedJobKey } from '../../../functions/store/job.ts';

/** Lambda's instances of `plan` and `apply`. Each starts cold, runs one job at a time, and is used again. */
export class Workers {
  readonly #start: () => Services;
  readonly #idle = { plan: [] as Services[], apply: [] as Services[] };

  constructor(start: () => Services) {
    this.#start = start;
  }

  async run({ subject }: { subject: unknown }, job: (services: Services) => Promise<void>): Promise<void> {
    const idle = this.#idle[messageFor({ key: storedJobKey.parse(subject) } as Job, '').queue];
    const services = idle.pop() ?? this.#start();
    await job(services).finally(() => idle.push(services));
  }
}
