import { InputError } from '../../functions/model/errors.ts';
import { jsonText } from '../../functions/report/json.ts';
import { pauseStacks } from '../../functions/stacks/pause.ts';
import { type FolderOptions, openStore } from '../../functions/wiring/local.ts';
import { knownStacks } from '../known-stacks.ts';
import { type Output, personAtTerminal, print } from '../terminal.ts';

/** Needs neither GitHub, nor the cluster, nor the lease. */
export async function pause(
  pattern: string,
  folder: string,
  options: FolderOptions & Output & { reason: string },
): Promise<number> {
  const store = await openStore(folder, options);
  // A pause in the wrong place would look like one that works.
  if ((await store.states.names()).length === 0) {
    throw new InputError(
      `${store.url} holds no state, so nothing was paused. Name the service with --deployment, or its state with --state.`,
    );
  }
  const names = await knownStacks(store, folder, pattern);
  const pause = { by: personAtTerminal().name, reason: options.reason, at: new Date().toISOString() };
  await pauseStacks(store, names, pause);
  if (options.json) print(jsonText({ stacks: names.map((name) => ({ name, pause })) }));
  else print(`Paused ${names.join(', ')} in ${store.url}. A running apply stops within seconds.`);
  return 0;
}
