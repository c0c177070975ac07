import { createHash } from 'node:crypto';
import * as z from 'zod';
import type { Reader } from '../adapters/github/client.ts';
import { LockstepError } from '../model/errors.ts';

const maxEntries = 1_000_000;

/** A file, a link or a submodule. */
export interface Leaf {
  mode: string;
  id: string;
  size: number;
  /** A commit whose archive should hold it. */
  commit: string;
}

/** By path. Folders are implied, as in Git. */
export type GitTree = Map<string, Leaf>;

export function typeOf({ mode }: Leaf): 'file' | 'link' | 'submodule' {
  if (mode === '120000') return 'link';
  return mode === '160000' ? 'submodule' : 'file';
}

export function gitId(type: 'blob' | 'tree', content: Uint8Array): string {
  return createHash('sha1').update(`${type} ${content.length}\0`).update(content).digest('hex');
}

export function parentOf(path: string): string {
  return path.slice(0, Math.max(0, path.lastIndexOf('/')));
}

const listing = z.object({
  truncated: z.boolean(),
  tree: z.array(
    z.object({ path: z.string(), mode: z.string(), type: z.string(), sha: z.string(), size: z.number().default(0) }),
  ),
});

export async function fetchTree(repo: Reader, commit: string): Promise<GitTree> {
  const tree: GitTree = new Map();
  const walk = async (id: string, prefix: string) => {
    const deep = await repo.client.call('GET /git/trees/{id}', { id, recursive: 1 }, listing);
    const listed = deep.truncated ? await repo.client.call('GET /git/trees/{id}', { id }, listing) : deep;
    if (listed.truncated) {
      const message = 'The folder holds more files than GitHub lists. Split it up.';
      throw new LockstepError({ file: prefix.slice(0, -1) || '.', message });
    }
    for (const { path, mode, type, sha, size } of listed.tree) {
      // Git itself never makes such a name, but a commit can be made by other means.
      if (/(^|\/)\.{0,2}(\/|$)/.test(path)) {
        throw new LockstepError({
          file: prefix + path,
          message: 'The path does not stay inside the repository. Remove it.',
        });
      }
      if (type !== 'tree') tree.set(prefix + path, { mode, id: sha, size, commit });
      else if (deep.truncated) await walk(sha, `${prefix}${path}/`);
    }
    if (tree.size > maxEntries) {
      throw new LockstepError('The repository has more than a million files. Give the manifests one of their own.');
    }
  };
  await walk(commit, '');
  return tree;
}
