import { posix } from 'node:path';
import pMap from 'p-map';
import type { GitTree, Leaf } from '../ports/git-objects.ts';
import { type BlobCache, maxFileBytes } from './blobs.ts';
import { typeOf } from './tree.ts';

// Git takes a new file for a moved one if they share half their content. It first tries a file of the same name.
const similar = { anyName: 0.5, sameName: 0.75 };
const mostCandidates = 500;

/**
 * Where one side has moved files, by their old paths. A file that it also edited is looked for only if `isWanted`,
 * because that takes reading every file that it added.
 */
export async function findRenames(
  { ancestor, side }: { ancestor: GitTree; side: GitTree },
  isWanted: (path: string) => boolean,
  blobs: BlobCache,
): Promise<Map<string, string>> {
  const [gone, added] = [onlyIn(ancestor, side), onlyIn(side, ancestor)];
  const [goneById, addedById] = [pathsBy(gone, (_, { id }) => id), pathsBy(added, (_, { id }) => id)];
  const renames = new Map<string, string>();
  for (const [id, from] of goneById) {
    const to = addedById.get(id);
    if (from && to) renames.set(from, to);
  }

  const sources = new Map([...gone].filter(([, { id }]) => !addedById.has(id)));
  const targets = new Map([...added].filter(([, { id, size }]) => !goneById.has(id) && size <= maxFileBytes));
  const nameOf = (path: string) => posix.basename(path);
  const [sourcesByName, targetsByName] = [pathsBy(sources, nameOf), pathsBy(targets, nameOf)];
  const edited = new Map<string, string>();
  for (const [from, leaf] of sources) {
    if (!isWanted(from) || leaf.size > maxFileBytes) continue;
    const namesake = sourcesByName.get(nameOf(from)) && targetsByName.get(nameOf(from));
    const to =
      (await mostSimilar(
        leaf,
        [...targets].filter(([path]) => path === namesake),
        similar.sameName,
        blobs,
      )) ?? (await mostSimilar(leaf, [...targets], similar.anyName, blobs));
    if (to) edited.set(from, to);
  }
  // Where two files could have become one, Git's choice is not known.
  const claims = [...edited.values()];
  for (const [from, to] of edited) if (claims.indexOf(to) === claims.lastIndexOf(to)) renames.set(from, to);
  return renames;
}

/** Like Git, it never takes an empty file for a moved one. */
function onlyIn(tree: GitTree, other: GitTree): GitTree {
  return new Map([...tree].filter(([path, leaf]) => !other.has(path) && leaf.size > 0 && typeOf(leaf) === 'file'));
}

/** Null where several paths share a key. */
function pathsBy(tree: GitTree, keyOf: (path: string, leaf: Leaf) => string): Map<string, string | null> {
  const paths = new Map<string, string | null>();
  for (const [path, leaf] of tree) paths.set(keyOf(path, leaf), paths.has(keyOf(path, leaf)) ? null : path);
  return paths;
}

/** Undefined if none is similar enough, or if two are equally so. */
async function mostSimilar(source: Leaf, targets: [string, Leaf][], least: number, blobs: BlobCache) {
  const candidates = targets.filter(([, { size }]) => size >= source.size * least && source.size >= size * least);
  if (candidates.length === 0 || candidates.length > mostCandidates) return undefined;
  const chunks = chunksOf(await blobs.read(source));
  const rate = async ([path, leaf]: [string, Leaf]) => {
    let shared = 0;
    for (const [chunk, bytes] of chunksOf(await blobs.read(leaf))) shared += Math.min(bytes, chunks.get(chunk) ?? 0);
    return { path, score: shared / Math.max(source.size, leaf.size) };
  };
  const [best, second] = (await pMap(candidates, rate, { concurrency: 8 })).sort((a, b) => b.score - a.score);
  return best && best.score >= least && best.score !== second?.score ? best.path : undefined;
}

/** How many bytes each line takes in all. Like Git, it cuts a line after 64 bytes and leaves out the CR of a CRLF. */
function chunksOf(content: Buffer): Map<string, number> {
  const chunks = new Map<string, number>();
  for (const [chunk] of content
    .toString('latin1')
    .replaceAll('\r\n', '\n')
    .matchAll(/[^\n]{0,63}\n|[^\n]{1,64}/g))
    chunks.set(chunk, (chunks.get(chunk) ?? 0) + chunk.length);
  return chunks;
}
