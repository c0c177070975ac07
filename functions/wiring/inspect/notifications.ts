import type { Services } from '../../controller/services.ts';
import { examine, type Finding, ok, warning } from '../../model/finding.ts';

/** Sends each receiver a trial message. */
export async function inspectReceivers(
  services: Pick<Services, 'config' | 'notifier' | 'storage'>,
): Promise<Finding[]> {
  const { config, notifier, storage } = services;
  const subject = 'Notifications';
  const names = Object.keys(config.notifications ?? {});
  if (names.length === 0) return [{ subject, ...warning('There is no receiver. Add one under notifications.') }];
  const send = async (name: string) => {
    await notifier.send(name, { id: storage.clock.randomId(), event: 'trial', title: 'A trial from lockstep doctor' });
    return ok(`The receiver ${name} accepted a trial message.`);
  };
  return (await Promise.all(names.map((name) => examine(subject, () => send(name))))).flat();
}
