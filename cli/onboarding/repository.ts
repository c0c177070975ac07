import { isUtf8 } from 'node:buffer';
import { posix } from 'node:path';
import { limits } from '../../functions/manifests/limits.ts';
import { itemsOf, toManifests } from '../../functions/manifests/objects.ts';
import { Tree } from '../../functions/manifests/tree.ts';
import { type Document, type Reading, readDocuments } from '../../functions/manifests/yaml/documents.ts';
import type { Checkout } from '../../functions/model/checkout.ts';
import type { Problem } from '../../functions/model/errors.ts';
import type { Manifest } from '../../functions/model/object.ts';
import { remember } from '../../functions/model/remember.ts';

const skipped = /^(\..*|node_modules|vendor)$/;
const isData = /\.(ya?ml|json)$|^Kustomization$/i;

export interface Folder {
  path: string;
  /** The paths of its own YAML and JSON files. */
  files: string[];
  folders: Folder[];
}

/** A checkout whose YAML and JSON files have been read once. A file is parsed only when someone asks for it. */
export class Repository {
  readonly checkout: Checkout;
  readonly tree: Tree;
  /** Each comes before those below it. Hidden folders are left out, and so are links, or a folder would come twice. */
  readonly folders = new Map<string, Folder>();
  readonly texts = new Map<string, string>();
  /** The files that were read and are not UTF-8, so that what they declare may have been missed. */
  readonly garbled = new Set<string>();
  readonly #readings = new Map<string, Reading>();
  readonly #filesBelow = new Map<string, Promise<string[]>>();

  private constructor(checkout: Checkout) {
    this.checkout = checkout;
    this.tree = new Tree(checkout);
  }

  static async read(checkout: Checkout): Promise<Repository> {
    const repository = new Repository(checkout);
    await repository.#walk('');
    return repository;
  }

  documentsIn(file: string): Document[] {
    return this.#parse(file).documents;
  }

  /** As they are written, with no patch or variable. */
  manifestsIn(file: string): Manifest[] {
    return toManifests(this.documentsIn(file).flatMap(itemsOf)).manifests;
  }

  errorsIn(file: string): Problem[] {
    const { documents, errors } = this.#parse(file);
    return [...errors, ...toManifests(documents.flatMap(itemsOf)).errors];
  }

  filesThatMention(...words: string[]): string[] {
    return [...this.texts].filter(([, text]) => words.every((word) => text.includes(word))).map(([file]) => file);
  }

  /** Undefined unless it is a file, or a link to one. */
  async textOf(file: string): Promise<string | undefined> {
    if (this.texts.has(file)) return this.texts.get(file);
    const found = await this.tree.follow(file);
    if (found.type !== 'file') return undefined;
    const bytes = await this.tree.read(found.path);
    if (!isUtf8(bytes)) this.garbled.add(file);
    return new TextDecoder().decode(bytes);
  }

  async typeOf(path: string): Promise<'file' | 'folder' | 'missing' | 'refused'> {
    return (await this.tree.follow(path)).type;
  }

  /** Files and links of any name, at any depth. */
  filesBelow(folder: string): Promise<string[]> {
    return remember(this.#filesBelow, folder, async () => {
      const top = await this.tree.follow(folder);
      const children = top.type === 'folder' ? [...(await this.tree.children(top.path))] : [];
      const lists = children.map(([name, { type }]) => {
        const path = posix.join(folder, name);
        return type !== 'folder' ? [path] : /^(\.git|node_modules)$/.test(name) ? [] : this.filesBelow(path);
      });
      return (await Promise.all(lists)).flat();
    });
  }

  #parse(file: string): Reading {
    return remember(this.#readings, file, () => readDocuments(Buffer.from(this.texts.get(file) ?? ''), file));
  }

  async #walk(path: string): Promise<Folder> {
    const folder: Folder = { path, files: [], folders: [] };
    this.folders.set(path, folder);
    for (const [name, entry] of await this.tree.children(path)) {
      if (entry.type === 'folder' && !skipped.test(name)) folder.folders.push(await this.#walk(entry.path));
      if (entry.type === 'folder' || !isData.test(name) || (entry.size ?? 0) > limits.fileBytes) continue;
      const text = await this.textOf(entry.path);
      if (text === undefined) continue;
      folder.files.push(entry.path);
      this.texts.set(entry.path, text);
    }
    return folder;
  }
}

/** The way from a folder to a path. Both count from the repository's root. */
export function relativePath(folder: string, path: string): string {
  return posix.relative(`/${folder}`, `/${path}`);
}
