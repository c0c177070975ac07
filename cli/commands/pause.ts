import { InputError } from '../../functions/model/errors.ts';
import { jsonText } from '../../functions/report/json.ts';
import { time } from '../../functions/report/text.ts';
import { parseUntil, pauseFromTerminal, untilRemedy } from '../../functions/stacks/pauses.ts';
import { type FolderOptions, openStore } from '../../functions/wiring/local.ts';
import { knownStacks, nameTheState } from '../known-stacks.ts';
import { type Output, personAtTerminal, print } from '../terminal.ts';

/** Needs neither GitHub, nor the cluster, nor the lease. */
export async function pause(
  pattern: string,
  folder: string,
  options: FolderOptions & Output & { reason: string; until?: string },
): Promise<number> {
  const until = options.until === undefined ? undefined : parseUntil(options.until, Date.now());
  if (options.until !== undefined && !until) throw new InputError(`Nothing was paused. ${untilRemedy}`);
  const store = await openStore(folder, options);
  // A pause in the wrong place would look like one that works.
  if ((await store.states.names()).length === 0) {
    throw new InputError(`${store.url} holds no state, so nothing was paused. To reach the service, ${nameTheState}`);
  }
  const names = await knownStacks(store, folder, pattern);
  const asked = { by: personAtTerminal().name, reason: options.reason, at: new Date().toISOString(), until };
  const stacks = await pauseFromTerminal(store, names, asked);
  const ends = stacks.map(({ name, pause }) => (pause.until ? `${name} until ${time(pause.until)}` : name));
  if (options.json) print(jsonText({ stacks }));
  else print(`Paused ${ends.join(', ')} in ${store.url}. A running apply stops within seconds.`);
  return 0;
}
