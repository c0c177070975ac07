import { hash } from 'node:crypto';
import { posix } from 'node:path';
import pLimit from 'p-limit';
import type { Checkout, FileEntry } from '../../model/checkout.ts';
import {
  describePlace,
  describeProblem,
  InputError,
  type Place,
  type Problem,
  TransientError,
} from '../../model/errors.ts';
import { remember } from '../../model/remember.ts';
import { limits } from '../limits.ts';
import type { Rendering, Tools } from '../rendering.ts';
import type { Survey } from '../survey.ts';
import { mountPoint, pathFrom, rootOf } from '../tree.ts';
import { type Address, parseAddress } from './address.ts';
import { describeUrl, Offline } from './fetcher.ts';
import { pinBase, pinFile } from './pin.ts';

interface RemoteSource {
  /** Equal for two sources only if they hold the same files. */
  id: string;
  /** Followed by a path, it names one of the source's files for people. */
  name: string;
  checkout: Checkout;
  path: string;
  /** What it resolved to. */
  note: string;
}

/** The remote bases and files of one stack. Each is mounted in the survey's tree, beside the checkout. */
export class Remotes {
  readonly #survey: Survey;
  readonly #tools: Tools;
  readonly #sources = new Map<string, Promise<RemoteSource>>();
  readonly #mounts = new Map<string, { name: string; place: Place }>();
  readonly #notes = new Set<string>();
  readonly #limit = pLimit(4);
  #offline?: Offline;

  constructor(survey: Survey, tools: Tools) {
    this.#survey = survey;
    this.#tools = tools;
  }

  /** Where an address now lies in the tree. Undefined if it was not fetched: the survey or `checkFetched` says why. */
  async mount(written: string, place: Place): Promise<string | undefined> {
    try {
      const fetch = () => this.#limit(() => this.#fetch(parseAddress(written, this.#tools.repositories.isGitHub)));
      if (this.#sources.size >= limits.remotesInStack && !this.#sources.has(written)) throw new InputError(tooMany);
      const { id, name, checkout, path, note } = await remember(this.#sources, written, fetch);
      const root = mountPoint(id);
      remember(this.#mounts, root, () => ({ name, place }));
      this.#survey.tree.mount(root, blaming(place, checkout));
      this.#notes.add(note);
      const mounted = pathFrom(root, path);
      if (mounted === undefined) throw new InputError('This path leads out of its repository. Correct it.');
      return mounted;
    } catch (error) {
      if (error instanceof Offline) this.#offline = error;
      else this.#survey.errors.push(...blame(place, error).problems);
      return undefined;
    }
  }

  /** A stack that lacks a source must not be built. */
  checkFetched(): void {
    if (this.#offline) throw this.#offline;
  }

  /** Spells out each mounted path in the text as people know it. */
  nameOf(text: string): string {
    return [...this.#mounts].reduce((result, [root, { name }]) => result.replaceAll(root, () => name), text);
  }

  /** Says what each source resolved to, and moves each place in one to the line of the repository that leads there. */
  explain(rendering: Rendering): Rendering {
    if (this.#mounts.size === 0) return rendering;
    const named = (text: string) => this.nameOf(text);
    const local = (place: Place): Place => {
      const mount = this.#mounts.get(rootOf(place.file));
      return mount ? local(mount.place) : place;
    };
    const relocate = ({ message, file, line }: Problem): Problem =>
      file !== undefined && this.#mounts.has(rootOf(file))
        ? { message: named(`In ${describePlace({ file, line })}: ${message}`), ...local({ file }) }
        : { message: named(message), file, line };
    return {
      ...rendering,
      manifests: rendering.manifests.map((manifest) => ({
        ...manifest,
        placeOf: (path) => local(manifest.placeOf(path)),
      })),
      errors: rendering.errors.map(relocate),
      warnings: [...rendering.warnings.map(named), ...[...this.#notes].sort()],
    };
  }

  async #fetch(address: Address): Promise<RemoteSource> {
    const { fetcher, repositories } = this.#tools;
    if (this.#survey.overLimit) throw new InputError(tooMany);
    if (address.type === 'file') {
      const bytes = await fetcher.download(address.url);
      const digest = hash('sha256', bytes);
      return { ...singleFile(address.url, bytes), note: `Fetched ${describeUrl(address.url)}: SHA-256 ${digest}.` };
    }
    const { repository, ref, commit, path } = await (address.type === 'base'
      ? pinBase(address, repositories)
      : pinFile(address, repositories));
    const name = `${address.host}/${address.repository}@${ref}`;
    const note = ref === commit ? `Fetched ${name}.` : `Fetched ${name}: commit ${commit}.`;
    if (address.type === 'base' || repository.isPrivate) {
      return { id: name, name, checkout: await repository.at(commit), path, note };
    }
    const url = new URL(`${address.start}${commit}/${path}`);
    return { ...singleFile(url, await fetcher.byAddress(url, async (bytes) => bytes)), note };
  }
}

const tooMany = `The stack fetches too much. It may name ${limits.remotesInStack} remote bases and files. Split it.`;

function singleFile(url: URL, bytes: Buffer): Omit<RemoteSource, 'note'> {
  // kustomize would take an empty file for no objects, and they would plan as deletes.
  if (bytes.toString().trim() === '') throw new InputError(`${describeUrl(url)} is empty. Check the address.`);
  // A generator takes its key from the file's name.
  const path = /\/(\w[\w.-]{0,200})$/.exec(url.pathname)?.[1] ?? 'file';
  const entry: FileEntry = { path, type: 'file', size: bytes.length };
  const checkout: Checkout = {
    children: async () => [entry],
    read: async () => bytes,
  };
  return { id: url.href, name: posix.dirname(describeUrl(url)), checkout, path };
}

/** A repository's files are fetched when they are read, so that can fail too. */
function blaming(place: Place, checkout: Checkout): Checkout {
  return {
    children: (folder) => checkout.children(folder),
    read: (path) => checkout.read(path).catch((error) => Promise.reject(blame(place, error))),
  };
}

function blame(place: Place, error: unknown): InputError {
  if (error instanceof TransientError) error.message = describeProblem({ message: error.message, ...place });
  if (!(error instanceof InputError)) throw error;
  return new InputError({ message: error.message, ...place });
}
