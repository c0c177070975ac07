import { randomUUID } from 'node:crypto';
import { mkdir, readdir, rename, rm, rmdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { hasCode, unlessMissing } from './files.ts';

export const lockSuffix = '~lock';

const timeoutMs = 2000;

/**
 * Runs `change` as the file's only writer, among all processes.
 *
 * The lock is a folder beside the file. The holder has a subfolder in it, `lockFolder`, and `change` must take effect
 * by a single rename from or to that subfolder. A waiter that times out removes the subfolder, so the holder's rename
 * fails. The waiter therefore need not know whether the holder is dead, and a holder that was only slow starts over.
 */
export async function withFileLock<T>(file: string, change: (lockFolder: string) => Promise<T>): Promise<T> {
  const lock = file + lockSuffix;
  for (;;) {
    const lockFolder = await acquire(lock);
    try {
      return await change(lockFolder);
    } catch (error) {
      if (!hasCode(error, 'ENOENT') || (await unlessMissing(readdir(lockFolder)))) throw error;
    } finally {
      await clear(lockFolder);
    }
  }
}

async function acquire(lock: string): Promise<string> {
  const id = randomUUID();
  const candidate = join(dirname(lock), id + lockSuffix);
  await mkdir(join(candidate, id), { recursive: true });
  let seen: { holder?: string; since: number } = { since: 0 };
  for (;;) {
    try {
      // A folder can be renamed onto an empty one, but not onto one that holds a lock folder.
      await rename(candidate, lock);
      return join(lock, id);
    } catch (error) {
      if (!hasCode(error, 'ENOTEMPTY', 'EEXIST')) throw error;
    }
    const [holder] = (await unlessMissing(readdir(lock))) ?? [];
    if (holder !== seen.holder) seen = { holder, since: performance.now() };
    if (holder && performance.now() - seen.since > timeoutMs) await clear(join(lock, holder));
    await sleep(1 + Math.random() * 10);
  }
}

async function clear(lockFolder: string): Promise<void> {
  await rm(lockFolder, { recursive: true, force: true, maxRetries: 3 });
  // This only tidies. It fails if the next holder has moved in.
  await rmdir(dirname(lockFolder)).catch(() => {});
}
