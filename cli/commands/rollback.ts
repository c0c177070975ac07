import { InputError } from '../../functions/model/errors.ts';
import { jsonText } from '../../functions/report/json.ts';
import { chooseNames } from '../../functions/stacks/choose.ts';
import { isPaused } from '../../functions/stacks/pauses.ts';
import { pinStack, preparePin } from '../../functions/stacks/rollback.ts';
import { newestPushes } from '../../functions/store/branch.ts';
import { type FolderOptions, openStore } from '../../functions/wiring/local.ts';
import { type Output, personAtTerminal, print, tell } from '../terminal.ts';

/** Only stores the pin. The service has the repository and the cluster's credential, so it does the rest. */
export async function rollback(
  pattern: string,
  options: FolderOptions & Output & { to?: string; hooks?: true },
): Promise<number> {
  const store = await openStore('.', options);
  const branch = await store.branch.read();
  if (!branch)
    throw new InputError(
      `No service keeps its state in ${store.url}, so no commits are known. Name the service with --deployment, or check out the old commit and run \`lockstep apply\`.`,
    );
  const names = chooseNames([...newestPushes(branch).keys()], pattern, 'The branch has');
  const request = {
    by: personAtTerminal().name,
    at: new Date().toISOString(),
    to: options.to,
    runsHooks: options.hooks,
  };
  // All are prepared first, so that a mistake about one stack rolls none back.
  const stacks = await Promise.all(
    names.map(async (name) => ({ name, pin: await preparePin(store, branch, name, request) })),
  );

  for (const { name, pin } of stacks) {
    await pinStack(store, name, pin);
    const when = (await isPaused(store, name))
      ? `once you end its pause with \`lockstep resume ${name}\``
      : 'within a minute';
    tell(
      `Pinned ${name} to ${pin.commit.slice(0, 7)}. The service rolls it back ${when}. \`lockstep status\` shows how that goes.`,
    );
  }
  if (options.json) print(jsonText({ stacks: stacks.map(({ name, pin }) => ({ name, commit: pin.commit })) }));
  return 0;
}
