import { hash } from 'node:crypto';
import { readdir, readFile, rename, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { InputError, messageOf, TransientError } from '../../model/errors.ts';
import type { Blobs, StoredBlob } from '../../ports/blobs.ts';
import { lockSuffix, withFileLock } from './file-lock.ts';
import { unlessMissing } from './files.ts';

const tagOf = (text: string) => hash('sha256', text);

/** Each blob is a plain file below the folder. Nothing expires. */
export function folderBlobs(folder: string): Blobs {
  const read = async (file: string): Promise<StoredBlob | undefined> => {
    const text = await unlessMissing(readFile(file, 'utf8'));
    return text === undefined ? undefined : { text, tag: tagOf(text) };
  };

  async function at<T>(verb: string, names: string[], work: (path: string) => Promise<T>): Promise<T> {
    if (names.some((name) => /^\.{0,2}$|\\/.test(name) || name.endsWith(lockSuffix))) {
      throw new InputError(`"${names.join('/')}" cannot name a file in ${folder}. Use plain names between slashes.`);
    }
    const path = join(folder, ...names);
    try {
      return await work(path);
    } catch (cause) {
      const remedy = `Check that ${folder} is a folder that you may write to.`;
      throw new TransientError(`Could not ${verb} ${path}: ${messageOf(cause)}. ${remedy}`, { cause });
    }
  }

  return {
    get: (key) => at('read', key.split('/'), read),

    put: (key, text, { ifTag } = {}) =>
      at('write', key.split('/'), (file) =>
        withFileLock(file, async (lockFolder) => {
          if (ifTag !== undefined && ifTag !== ((await read(file))?.tag ?? null)) return undefined;
          await writeFile(join(lockFolder, 'new'), text, { flush: true });
          await rename(join(lockFolder, 'new'), file);
          return tagOf(text);
        }),
      ),

    delete: (key, { ifTag } = {}) =>
      at('delete', key.split('/'), async (file) => {
        const exists = async () => (await unlessMissing(stat(file)))?.isFile();
        if (!(await exists())) return;
        await withFileLock(file, async (lockFolder) => {
          const isWanted = ifTag ? (await read(file))?.tag === ifTag : await exists();
          if (isWanted) await rename(file, join(lockFolder, 'old'));
        });
      }),

    async list(prefix) {
      const parents = prefix.split('/').slice(0, -1);
      const keys = await at('list', parents, (path) => keysBelow(path, parents));
      return keys.filter((key) => key.startsWith(prefix)).sort();
    },
  };
}

async function keysBelow(path: string, parents: string[]): Promise<string[]> {
  const entries = (await unlessMissing(readdir(path, { withFileTypes: true }))) ?? [];
  const found = entries
    .filter(({ name }) => !name.endsWith(lockSuffix))
    .map(async (entry) => {
      const names = [...parents, entry.name];
      return entry.isDirectory() ? keysBelow(join(path, entry.name), names) : [names.join('/')];
    });
  return (await Promise.all(found)).flat();
}
