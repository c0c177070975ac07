import { open, rm, writeFile } from 'node:fs/promises';
import { boolYaml11Tag, dump, loadAll } from 'js-yaml';
import { messageOf, TransientError } from '../../model/errors.ts';
import { type JsonObject, listAt, objectAt, textAt } from '../../model/json.ts';
import { retry } from '../../ports/retry.ts';
import { kubeconfigYaml, type OidcSettings, parseKubeconfig } from '../cluster/kubeconfig-format.ts';
import { systemClock } from './clock.ts';
import { hasCode } from './files.ts';

/** Where a kubeconfig's user is defined. */
export interface UserPlace {
  file: string;
  name: string;
}

const lockPollMs = 100;
const mostLockPolls = 150;

/**
 * Stores the settings that `change` gives in a user's auth-provider, and gives all that it then has. `change` runs under
 * kubectl's lock, sees what the file holds by then, and does not run unless the file can be written.
 */
export async function editProvider(
  { file, name }: UserPlace,
  change: (stored: OidcSettings) => Promise<OidcSettings | undefined>,
): Promise<OidcSettings> {
  const unwritable = (error: unknown): never => {
    throw new TransientError(
      `The kubeconfig ${file} cannot keep a renewed token: ${messageOf(error)}. Make it and its folder writable.`,
    );
  };
  const lock = `${file}.lock`;
  const when = (error: unknown, { retries }: { retries: number }) =>
    hasCode(error, 'EEXIST') && retries < mostLockPolls && lockPollMs;
  await retry(systemClock, { when }, () => writeFile(lock, '', { flag: 'wx' })).catch((error) => {
    if (!hasCode(error, 'EEXIST')) unwritable(error);
    throw new TransientError(`The kubeconfig ${file} is locked. If no kubectl is writing to it, remove ${lock}.`);
  });

  try {
    // Like kubectl, write in place, which keeps a link, a mount, the owner and the mode.
    const handle = await open(file, 'r+').catch(unwritable);
    try {
      const text = await handle.readFile('utf8');
      const user = parseKubeconfig(text, file).users?.find((entry) => entry.name === name)?.user;
      const stored = user?.['auth-provider']?.config ?? {};
      const changes = await change(stored);
      if (!changes) return stored;
      const edited = Buffer.from(withSettings(text, name, changes));
      await handle.write(edited, 0, edited.length, 0).catch(unwritable);
      await handle.truncate(edited.length);
      return { ...stored, ...changes };
    } finally {
      await handle.close();
    }
  } finally {
    await rm(lock, { force: true });
  }
}

/** Keeps the fields that Lockstep does not know, with the meaning that they have to kubectl. */
function withSettings(text: string, name: string, changes: OidcSettings): string {
  const document = loadAll(text, { schema: kubeconfigYaml.withTags(boolYaml11Tag) })[0] as JsonObject;
  const user = listAt(document, 'users').find((entry) => textAt(entry, 'name') === name);
  Object.assign(objectAt(user, 'user', 'auth-provider', 'config') ?? {}, changes);
  return dump(document, { lineWidth: -1 });
}
