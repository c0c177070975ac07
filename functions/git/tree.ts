import { createHash } from 'node:crypto';
import type { GitTree, Leaf } from '../ports/git-objects.ts';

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

export function totalBytes(tree: GitTree): number {
  return [...tree.values()].reduce((bytes, { size }) => bytes + size, 0);
}
