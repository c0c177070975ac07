import { inspection } from '../config/settings.ts';
import { resync } from '../controller/runtime/resync.ts';
import { resyncServices } from '../wiring/lambda-resync.ts';

const services = resyncServices();

/** Takes the schedule's event, or a question from the CLI. */
export async function handler(event: unknown) {
  const question = inspection.safeParse(event).data;
  if (question?.inspect !== 'all') return resync(services);
  // Loaded only now, so that a resync does not pay for the checks.
  return (await import('../wiring/inspect/index.ts')).inspectSweep(services, question);
}
