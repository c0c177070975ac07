import { stackName } from '../functions/config/stacks.ts';
import { folderCheckout } from '../functions/manifests/folder-checkout.ts';
import { readStacks } from '../functions/manifests/stacks-file.ts';
import { chooseNames } from '../functions/stacks/choose.ts';
import type { Store } from '../functions/store/store.ts';

export const nameTheState =
  "pass --deployment or --state. For lockstep serve, --state is the repository's folder that it prints when it starts, which ends in repositories/ID.";

/** The stacks that have state or an entry. A broken lockstep.yaml must not keep anyone from the state. */
export async function knownStacks(
  store: Store,
  folder: string,
  pattern?: string,
  also: string[] = [],
): Promise<string[]> {
  const [stored, declared] = await Promise.all([
    store.states.names(),
    readStacks(folderCheckout(folder)).catch(() => []),
  ]);
  const names = [...new Set([...(declared ?? []).map(({ name }) => name), ...stored, ...also])];
  // A folder without lockstep.yaml is one stack, whatever it is called.
  const sole = !declared && names.length === 0 && stackName.safeParse(pattern ?? 'default').data;
  return sole ? [sole] : chooseNames(names, pattern, `${store.url} has`);
}
