import { hash } from 'node:crypto';
import { posix } from 'node:path';
import type { Checkout, FileEntry } from '../model/checkout.ts';
import type { Problem } from '../model/errors.ts';
import { remember } from '../model/remember.ts';
import { inMebibytes, limits } from './limits.ts';

/** Where a path leads. `via` holds the links on the way, and the path at which the search ended if it failed. */
export type Destination = { via: string[] } & (
  | { type: 'file' | 'folder'; path: string; size?: number }
  | { type: 'missing' }
  | { type: 'refused'; problem: Problem }
);

type Listings = Map<string, Promise<Map<string, FileEntry>>>;

/** Each stack has a tree of its own, and none of them should list the folder that holds them all once more. */
const listingsOf = new WeakMap<Checkout, Listings>();

/**
 * A checkout with its links followed, never out of it. It remembers what it read, so make one for each job.
 * Remote sources are mounted beside the checkout, and no path or link leads from one of these roots to another.
 */
export class Tree {
  readonly #checkout: Checkout;
  readonly #mounts = new Map<string, Checkout>();
  #contents = new Map<string, Promise<Uint8Array>>();
  #seen: Set<string> | undefined;

  constructor(checkout: Checkout) {
    this.#checkout = checkout;
  }

  /** A view that notes what it looks at. It would answer the same in any checkout where those paths hold the same. */
  watched(seen: Set<string>): Tree {
    const view = new Tree(this.#checkout);
    [view.#contents, view.#seen] = [this.#contents, seen];
    return view;
  }

  /** `root` comes from `mountPoint`. */
  mount(root: string, checkout: Checkout): void {
    this.#mounts.set(root, checkout);
  }

  /** By name. The folder's path must hold no link. */
  children(folder: string): Promise<Map<string, FileEntry>> {
    this.#seen?.add(folder);
    return this.#list(folder);
  }

  read(file: string): Promise<Uint8Array> {
    this.#seen?.add(file);
    const { checkout, within } = this.#locate(file);
    return remember(this.#contents, file, () => checkout.read(within));
  }

  async follow(path: string): Promise<Destination> {
    const via: string[] = [];
    const refuse = (file: string, message: string): Destination => ({
      type: 'refused',
      problem: { file, message },
      via: [...via, file],
    });
    const { root, within } = this.#locate(path);
    const ahead = within.split('/');
    let folder = root;
    for (let name = ahead.shift(); name !== undefined; name = ahead.shift()) {
      if (name === '' || name === '.') continue;
      if (name === '..') {
        if (folder === root) return refuse(via.at(-1) ?? path, leadsOut);
        // A folder that holds one of the links is there for as long as that link is.
        if (!via.some((link) => isWithin(folder, link))) this.#seen?.add(folder);
        folder = parentOf(folder);
        continue;
      }
      const entry = (await this.#list(folder)).get(name);
      // A missing path has no id either way, so only its folder's id shows when a link comes to lead there.
      if (entry?.type !== 'folder') this.#seen?.add(entry || folder === root ? below(folder, name) : folder);
      if (!entry || (entry.type === 'file' && ahead.length > 0)) {
        return { type: 'missing', via: [...via, posix.join(folder, name)] };
      }
      if (entry.type === 'submodule') return refuse(entry.path, isSubmodule);
      if (entry.type === 'file') {
        if ((entry.size ?? 0) > limits.fileBytes) return refuse(entry.path, tooLarge);
        return { type: 'file', path: entry.path, size: entry.size, via };
      }
      if (entry.type === 'folder') {
        folder = entry.path;
        continue;
      }
      if (via.length === limits.linksInPath) return refuse(entry.path, loops);
      const target = Buffer.from(await this.read(entry.path)).toString();
      if (isAbsolute(target)) return refuse(entry.path, leadsOut);
      via.push(entry.path);
      ahead.unshift(...target.split('/'));
    }
    this.#seen?.add(folder);
    return { type: 'folder', path: folder, via };
  }

  #list(folder: string): Promise<Map<string, FileEntry>> {
    const { root, checkout, within } = this.#locate(folder);
    const listings = remember(listingsOf, checkout, (): Listings => new Map());
    const list = async () => {
      const entries = (await checkout.children(within)).map((entry) => ({ ...entry, path: below(root, entry.path) }));
      return new Map(entries.map((entry) => [posix.basename(entry.path), entry]));
    };
    // A later job may use the same checkout, and must not inherit a failure.
    const forget = (error: unknown) => {
      listings.delete(folder);
      throw error;
    };
    return remember(listings, folder, () => list().catch(forget));
  }

  #locate(path: string): { root: string; checkout: Checkout; within: string } {
    const root = rootOf(path);
    const checkout = this.#mounts.get(root);
    if (checkout) return { root, checkout, within: path.slice(root.length + 1) };
    return { root: '', checkout: this.#checkout, within: path };
  }
}

const leadsOut = 'This symbolic link leads out of the repository. Make it a relative link to a path inside, or a copy.';
const isSubmodule = 'This is a Git submodule, which Lockstep does not fetch. Copy its files into the repository.';
const tooLarge = `The file is larger than ${inMebibytes(limits.fileBytes)}. Split it.`;
export const leavesRepository = 'This path leads out of the repository. Write a relative path that stays inside.';
export const leadsNowhere = 'This symbolic link leads nowhere. Correct it, or remove it.';
export const loops = 'This symbolic link is part of a loop. Remove it, or point it elsewhere.';

/** A path as written in `folder`, from the checkout's root. Undefined if it is absolute or leaves its root. */
export function pathFrom(folder: string, written: string): string | undefined {
  const path = posix.join(folder, written).replace(/\/$/, '');
  if (isAbsolute(written) || path === '..' || path.startsWith('../') || rootOf(path) !== rootOf(folder))
    return undefined;
  return path === '.' ? '' : path;
}

export function isWithin(folder: string, path: string): boolean {
  return folder === '' || path === folder || path.startsWith(`${folder}/`);
}

export function mountPoint(id: string): string {
  return `.lockstep-remote-${shortHash(id)}`;
}

/** The mount point that a path lies in, or the empty string for the checkout. */
export function rootOf(path: string): string {
  return /^\.lockstep-remote-[\da-f]+(?=\/|$)/.exec(path)?.[0] ?? '';
}

export function shortHash(text: string): string {
  return hash('sha256', text).slice(0, 24);
}

function below(root: string, path: string): string {
  return root === '' ? path : `${root}/${path}`;
}

/** Whether the path is one of these, or lies in one. */
export function isCovered(paths: ReadonlySet<string>, path: string): boolean {
  return paths.has(path) || (path !== '' && isCovered(paths, parentOf(path)));
}

export function parentOf(path: string): string {
  return path.slice(0, Math.max(path.lastIndexOf('/'), 0));
}

function isAbsolute(path: string): boolean {
  return /^([/\\]|[a-z]:[/\\])/i.test(path);
}
