import * as z from 'zod';
import { gitId } from '../../git/tree.ts';
import { InputError } from '../../model/errors.ts';
import type { GitObjects, GitTree } from '../../ports/git-objects.ts';
import { fetchArchive } from './archive.ts';
import type { Reader } from './client.ts';
import { unless } from './errors.ts';

const maxEntries = 1_000_000;

const listing = z.object({
  truncated: z.boolean(),
  tree: z.array(
    z.object({ path: z.string(), mode: z.string(), type: z.string(), sha: z.string(), size: z.number().default(0) }),
  ),
});

export function gitObjectsOf(repo: Reader): GitObjects {
  return {
    tree: async (commit) => (await unless([404, 422], fetchTree(repo, commit))) ?? treeIfEmpty(repo, commit),
    blob: (id) => fetchBlob(repo, id),
    archive: (commit, tree) => fetchArchive(repo, commit, tree),
  };
}

/** GitHub answers 404 for the tree of a commit that has no files, as it does for a commit that is gone. */
async function treeIfEmpty(repo: Reader, commit: string): Promise<GitTree | undefined> {
  const withTree = z.object({ tree: z.object({ sha: z.string() }) });
  const found = await unless([404, 422], repo.client.call('GET /git/commits/{commit}', { commit }, withTree));
  return found?.tree.sha === gitId('tree', new Uint8Array()) ? new Map() : undefined;
}

function fetchBlob(repo: Reader, id: string): Promise<Buffer> {
  const blob = z
    .object({ content: z.string() })
    .transform(({ content }) => Buffer.from(content, 'base64'))
    .refine((bytes) => gitId('blob', bytes) === id, `The content is not that of blob ${id}.`);
  return repo.client.call('GET /git/blobs/{id}', { id }, blob);
}

async function fetchTree(repo: Reader, commit: string): Promise<GitTree> {
  const tree: GitTree = new Map();
  const walk = async (id: string, prefix: string) => {
    const deep = await repo.client.call('GET /git/trees/{id}', { id, recursive: 1 }, listing);
    const listed = deep.truncated ? await repo.client.call('GET /git/trees/{id}', { id }, listing) : deep;
    if (listed.truncated) {
      const message = 'The folder holds more files than GitHub lists. Split it up.';
      throw new InputError({ file: prefix.slice(0, -1) || '.', message });
    }
    for (const { path, mode, type, sha, size } of listed.tree) {
      // Git itself never makes such a name, but a commit can be made by other means.
      if (/(^|\/)\.{0,2}(\/|$)/.test(path)) {
        throw new InputError({
          file: prefix + path,
          message: 'The path does not stay inside the repository. Remove it.',
        });
      }
      if (type !== 'tree') tree.set(prefix + path, { mode, id: sha, size, commit });
      else if (deep.truncated) await walk(sha, `${prefix}${path}/`);
    }
    if (tree.size > maxEntries) {
      throw new InputError(
        'The repository has more than a million files. Move the manifests to a repository of their own.',
      );
    }
  };
  await walk(commit, '');
  return tree;
}
