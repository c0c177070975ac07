import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { pathFrom } from '../../../functions/manifests/tree.ts';
import { InputError } from '../../../functions/model/errors.ts';
import { groupBy } from '../../../functions/model/group-by.ts';
import type { Repository } from '../repository.ts';

/** A unit's source, and a path that it takes from there. */
export interface Mention {
  origin: string;
  path: string;
  /** The controller was bootstrapped from it. */
  isOwn?: boolean;
}

/** Says which sources are this repository. */
export class Origins {
  /** The address that was taken for this repository with no word from Git or the user. */
  guessed?: string;
  readonly #repository: Repository;
  /** By address or name, the folder that is the source's root. */
  readonly #known = new Map<string, string>();
  readonly #branches = new Set(['', 'HEAD', 'main', 'master']);
  #isSettled = false;

  private constructor(repository: Repository) {
    this.#repository = repository;
  }

  /** `sources` are the user's, as NAME or ADDRESS with an optional =FOLDER. */
  static async of(folder: string, repository: Repository, sources: string[] = []): Promise<Origins> {
    const origins = new Origins(repository);
    for (const [, url = ''] of (await git(folder, 'remote', '--verbose')).matchAll(/\t(\S+)/g))
      origins.#known.set(addressOf(url), '');
    origins.#branches.add((await git(folder, 'branch', '--show-current')).trim());
    for (const source of sources) {
      const [name = '', written = ''] = source.split('=');
      const root = pathFrom('', written);
      if (root === undefined || (await repository.typeOf(root)) !== 'folder') {
        throw new InputError(`--source: ${written} is no folder here. Write its path from the repository's root.`);
      }
      origins.#known.set(addressOf(name), root);
    }
    return origins;
  }

  /** A fork or a download has no matching remote, so the source with the most paths here is taken for this repository. */
  async guessFrom(mentions: Mention[]): Promise<void> {
    for (const { origin } of mentions.filter(({ isOwn }) => isOwn))
      this.#known.set(origin, this.#known.get(origin) ?? '');
    this.#isSettled = mentions.some(({ origin }) => this.#known.has(origin));
    let best = 0;
    for (const [origin, alike] of this.#isSettled ? [] : groupBy(mentions, ({ origin }) => origin)) {
      const paths = [...new Set(alike.map(({ path }) => folderOf(path)))].filter(Boolean);
      const found = (await Promise.all(paths.map((path) => this.hasPath(path)))).filter(Boolean).length;
      if (found > best && found * 2 >= paths.length) [best, this.guessed] = [found, origin];
    }
  }

  /** The folder that is this source's root, if the user or Git says that it is here. */
  knownRootOf(nameOrAddress: string): string | undefined {
    return this.#known.get(addressOf(nameOrAddress));
  }

  /** Undefined for another repository. */
  async rootOf({ origin, path }: Mention): Promise<string | undefined> {
    if (this.#known.has(origin)) return this.#known.get(origin);
    if (!this.#isSettled && (await this.hasPath(folderOf(path)))) this.guessed ??= origin;
    return origin === this.guessed ? '' : undefined;
  }

  /** False for the root, since every repository has one. */
  async hasPath(path: string | undefined): Promise<boolean> {
    return Boolean(path) && (await this.#repository.typeOf(path ?? '')) !== 'missing';
  }

  /** What is unresolved about a source that follows this revision. */
  checkRevision(field: string, revision: string): string[] {
    if (this.#branches.has(revision.replace(/^refs\/heads\//, ''))) return [];
    return [
      `${field}: It follows ${revision}, and a stack follows the branch that Lockstep applies. Check that the two hold the same.`,
    ];
  }
}

/** The same for HTTPS and SSH, and without any credential. */
export function addressOf(url: string): string {
  const address = url.replace(/^(\w+:\/\/)?([^/]*@)?/, '').replace(/:(\d+\/)?/, '/');
  return address.replace(/(\.git)?\/*$/, '').toLowerCase();
}

/** Both controllers count a path from the source's root, whether it starts with a slash or not. */
export function folderOf(written: string, root = ''): string | undefined {
  return pathFrom(root, written.replace(/^\/+/, ''));
}

/** The folders of a path before its first placeholder or wildcard. */
export function fixedPart(pattern: string): string {
  return pattern.replace(/[^/]*[{*?[].*/s, '');
}

export function isElsewhere(source: string, flag = source): string {
  return `It comes from ${source}. If that is this repository, run init again with --source ${flag}. If not, run init there, or make it a kustomization's remote base.`;
}

/** Empty where the folder is no clone's root, or git is missing. */
async function git(folder: string, ...args: string[]): Promise<string> {
  if (!existsSync(join(folder, '.git'))) return '';
  return (await promisify(execFile)('git', ['-C', folder, ...args]).catch(() => undefined))?.stdout ?? '';
}
