import { gitId } from '../../../functions/git/tree.ts';
import type { GitTree } from '../../../functions/ports/git-objects.ts';

/** By path: a file's text, a link, or null to remove it. */
export type Files = Record<string, string | { symlink: string } | null>;

interface Commit {
  parent?: string;
  leaves: Map<string, { mode: string; id: string; size: number }>;
  author: string;
  at: string;
}

/** Commits with one parent each, so every merge is a squash. */
export class History {
  readonly commits = new Map<string, Commit>();
  readonly blobs = new Map<string, Buffer>();

  commit(parent: string | undefined, files: Files, author: string, at: string): string {
    const leaves = new Map(this.commits.get(parent)?.leaves);
    for (const [path, file] of Object.entries(files)) {
      if (file === null) leaves.delete(path);
      else leaves.set(path, typeof file === 'string' ? this.#leaf('100644', file) : this.#leaf('120000', file.symlink));
    }
    return this.#add({ parent, leaves, author, at });
  }

  /** Undefined if both sides changed one file. */
  squash(base: string, head: string, author: string, at: string): string | undefined {
    const [ancestor, ours, theirs] = [this.mergeBase(base, head), base, head].map((id) => this.commits.get(id).leaves);
    const leaves = new Map(ours);
    for (const path of new Set([...ancestor.keys(), ...theirs.keys()])) {
      const [was, onBase, onHead] = [ancestor, ours, theirs].map((side) => side.get(path)?.id);
      if (onHead === was) continue;
      if (onBase !== was && onBase !== onHead) return undefined;
      if (onHead) leaves.set(path, theirs.get(path));
      else leaves.delete(path);
    }
    return this.#add({ parent: base, leaves, author, at });
  }

  /** The commit itself first. */
  ancestors(commit: string): string[] {
    const found = [];
    for (let id = commit; this.commits.has(id); id = this.commits.get(id).parent) found.push(id);
    return found;
  }

  mergeBase(base: string, head: string): string | undefined {
    const ofBase = new Set(this.ancestors(base));
    return this.ancestors(head).find((id) => ofBase.has(id));
  }

  tree(commit: string): GitTree | undefined {
    const leaves = this.commits.get(commit)?.leaves;
    return leaves && new Map([...leaves].map(([path, leaf]) => [path, { ...leaf, commit }]));
  }

  filesAt(commit: string): Record<string, string> {
    const { leaves } = this.commits.get(commit);
    return Object.fromEntries([...leaves].map(([path, { id }]) => [path, this.blobs.get(id).toString()]));
  }

  #leaf(mode: string, text: string) {
    const bytes = Buffer.from(text);
    const id = gitId('blob', bytes);
    this.blobs.set(id, bytes);
    return { mode, id, size: bytes.length };
  }

  #add(commit: Commit): string {
    const id = gitId('blob', Buffer.from(`commit ${this.commits.size}`));
    this.commits.set(id, commit);
    return id;
  }
}
