import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join, posix } from 'node:path';
import type { Checkout, FileEntry } from '../model/checkout.ts';

/** Reads synchronously, which is faster for many small files and cannot run out of file handles. */
export function folderCheckout(dir: string): Checkout {
  const onDisk = (path: string) => join(dir, path);
  const submodules = listSubmodules(join(dir, '.gitmodules'));

  function entryAt(path: string): FileEntry | undefined {
    const stats = lstatSync(onDisk(path), { throwIfNoEntry: false });
    if (stats?.isSymbolicLink()) return { path, type: 'link' };
    if (stats?.isDirectory()) return { path, type: submodules.has(path) ? 'submodule' : 'folder' };
    return stats?.isFile() ? { path, type: 'file', size: stats.size } : undefined;
  }

  return {
    children: async (folder) =>
      readdirSync(onDisk(folder))
        .sort()
        .flatMap((name) => entryAt(posix.join(folder, name)) ?? []),
    read: async (path) =>
      entryAt(path)?.type === 'link' ? readlinkSync(onDisk(path), 'buffer') : readFileSync(onDisk(path)),
  };
}

/** A submodule that was never fetched is an empty folder on disk, and would plan as deletes. */
function listSubmodules(file: string): Set<string | undefined> {
  const text = existsSync(file) ? readFileSync(file, 'utf8') : '';
  return new Set([...text.matchAll(/^[ \t]*path *= *"?([^"\r\n]+)/gm)].map((match) => match[1]));
}
