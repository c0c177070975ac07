import { buffer } from 'node:stream/consumers';
import { createTarDecoder } from 'modern-tar';
import { gitId, totalBytes, typeOf } from '../../git/tree.ts';
import { InputError } from '../../model/errors.ts';
import type { GitTree } from '../../ports/git-objects.ts';
import type { Reader } from './client.ts';

const maxArchiveBytes = 2 * 2 ** 30;
const maxKeptBytes = 128 * 2 ** 20;

/**
 * The files of a commit's tarball, by blob id. A tarball is not the commit: `.gitattributes` can drop and rewrite
 * files. Those are left out, like the ones that there is no room for.
 */
export async function fetchArchive(repo: Reader, commit: string, tree: GitTree): Promise<Map<string, Buffer>> {
  checkSize(totalBytes(tree));
  const wanted = worthKeeping(tree);
  const blobs = new Map<string, Buffer>();
  await repo.client.download('GET /tarball/{commit}', { commit }, async (tarball) => {
    const entries = tarball
      .pipeThrough(new DecompressionStream('gzip'))
      .pipeThrough(createTarDecoder({ strict: true }));
    let unpacked = 0;
    for await (const { header, body } of entries) {
      unpacked += header.size;
      checkSize(unpacked);
      const leaf = wanted.get(header.name.slice(header.name.indexOf('/') + 1));
      if (leaf?.size !== header.size) {
        // Not `cancel()`: modern-tar reads ahead, and would cut off a later entry, whose body then never ends.
        await body.pipeTo(new WritableStream());
        continue;
      }
      const bytes = await buffer(body);
      if (gitId('blob', bytes) === leaf.id) blobs.set(leaf.id, bytes);
    }
  });
  return blobs;
}

function checkSize(bytes: number): void {
  if (bytes <= maxArchiveBytes) return;
  const limit = `${maxArchiveBytes / 2 ** 30} GiB`;
  throw new InputError(
    `The repository's files take more than ${limit}. Move the manifests to a repository of their own.`,
  );
}

/** Nobody knows yet which files will be read, so the likeliest get the room: manifests first, small before large. */
function worthKeeping(tree: GitTree): GitTree {
  const ranked = [...tree]
    .filter(([, leaf]) => typeOf(leaf) === 'file')
    .map(([path, leaf]) => ({ path, leaf, rank: /\.(ya?ml|json)$/i.test(path) ? 0 : 1 }))
    .sort((a, b) => a.rank - b.rank || a.leaf.size - b.leaf.size);
  const kept: GitTree = new Map();
  let room = maxKeptBytes;
  for (const { path, leaf } of ranked) {
    if (leaf.size > room) continue;
    room -= leaf.size;
    kept.set(path, leaf);
  }
  return kept;
}
