import { diff3Merge } from 'node-diff3';
import pMap from 'p-map';
import type { GitTree, Leaf } from '../ports/git-objects.ts';
import { type BlobCache, maxFileBytes } from './blobs.ts';
import { findRenames } from './renames.ts';
import { parentOf, typeOf } from './tree.ts';

interface Sides<T> {
  ancestor: T;
  base: T;
  head: T;
}

/** Merges as Git would. Where Git's choice is not certain, it is a conflict, and the tree lacks that path. */
export async function mergeTrees(
  trees: Sides<GitTree>,
  blobs: BlobCache,
): Promise<{ tree: GitTree; conflicts: string[] }> {
  const [ancestor, base, head] = [new Map(trees.ancestor), new Map(trees.base), new Map(trees.head)];
  const conflicts = new Set([
    ...(await followRenames(ancestor, base, head, blobs)),
    ...(await followRenames(ancestor, head, base, blobs)),
  ]);
  const tree: GitTree = new Map();
  const contested: [string, Sides<Leaf>][] = [];

  for (const path of new Set([...base.keys(), ...head.keys()])) {
    const [was, inBase, inHead] = [ancestor.get(path), base.get(path), head.get(path)];
    const baseWins = same(inBase, inHead) || same(was, inHead);
    if (baseWins || same(was, inBase)) {
      const winner = baseWins ? inBase : inHead;
      if (winner) tree.set(path, winner);
    } else if (was && inBase && inHead) contested.push([path, { ancestor: was, base: inBase, head: inHead }]);
    else conflicts.add(path);
  }

  const settle = async ([path, leaves]: [string, Sides<Leaf>]) => {
    const merged = await mergeFile(leaves, blobs);
    if (merged) tree.set(path, merged);
    else conflicts.add(path);
  };
  await pMap(contested, settle, { concurrency: 8 });

  for (const path of tree.keys()) {
    for (let folder = parentOf(path); folder; folder = parentOf(folder)) if (tree.has(folder)) conflicts.add(folder);
  }
  return { tree, conflicts: [...conflicts].sort() };
}

function same(a: Leaf | undefined, b: Leaf | undefined): boolean {
  return a?.id === b?.id && a?.mode === b?.mode;
}

/** Repeats one side's renames in the other two trees, so that edits follow the file. Gives those that clash. */
async function followRenames(ancestor: GitTree, side: GitTree, other: GitTree, blobs: BlobCache): Promise<string[]> {
  const isEdited = (path: string) => other.has(path) && !same(ancestor.get(path), other.get(path));
  const clashes: string[] = [];
  for (const [from, to] of await findRenames({ ancestor, side }, isEdited, blobs)) {
    if (other.has(to)) continue;
    const [was, now] = [ancestor.get(from), other.get(from)];
    if (!was || !now) {
      clashes.push(from);
      continue;
    }
    ancestor.set(to, was).delete(from);
    other.set(to, now).delete(from);
  }
  return clashes;
}

async function mergeFile({ ancestor, base, head }: Sides<Leaf>, blobs: BlobCache): Promise<Leaf | undefined> {
  const leaves = [ancestor, base, head];
  if (leaves.some((leaf) => typeOf(leaf) !== 'file')) return undefined;
  const mode = base.mode === ancestor.mode ? head.mode : base.mode;
  if (head.id === ancestor.id || head.id === base.id) return { ...base, mode };
  if (base.id === ancestor.id) return { ...head, mode };
  if (leaves.some(({ size }) => size > maxFileBytes)) return undefined;

  const contents = await Promise.all([blobs.read(ancestor), blobs.read(base), blobs.read(head)]);
  const isBinary = contents.some((bytes) => bytes.includes(0));
  const bytes = isBinary ? undefined : mergeText(...contents);
  return bytes && { ...head, mode, id: blobs.add(bytes), size: bytes.length };
}

/**
 * Among repeated lines an edit can be placed in several ways, and Git may choose another than we do. So the lines
 * are merged from the top and from the bottom, and the two must agree.
 */
function mergeText(ancestor: Buffer, base: Buffer, head: Buffer): Buffer | undefined {
  const [was, inBase, inHead] = [linesOf(ancestor), linesOf(base), linesOf(head)];
  const down = mergeLines(was, inBase, inHead)?.join('');
  const up = mergeLines(was.reverse(), inBase.reverse(), inHead.reverse())?.reverse().join('');
  return down !== undefined && down === up ? Buffer.from(down, 'latin1') : undefined;
}

/** Latin-1 gives back every byte, whatever the file's encoding. */
function linesOf(bytes: Buffer): string[] {
  return bytes.toString('latin1').match(/[^\n]*\n|[^\n]+/g) ?? [];
}

function mergeLines(ancestor: string[], base: string[], head: string[]): string[] | undefined {
  const merged: string[][] = [];
  for (const { ok, conflict } of diff3Merge(base, ancestor, head, { excludeFalseConflicts: false })) {
    if (ok) {
      merged.push(ok);
      continue;
    }
    if (conflict.a.join('') !== conflict.b.join('')) return undefined;
    // Two different edits can look like one that both sides made, unless it adds a new line or drops a last one.
    const addsNew = conflict.a.some((line) => !ancestor.includes(line));
    const dropsLast = conflict.o.some((line) => !base.includes(line) && !head.includes(line));
    if (!addsNew && !dropsLast) return undefined;
    merged.push(conflict.a);
  }
  return merged.flat();
}
