import { isDeepStrictEqual } from 'node:util';
import { parentOf } from '../../../functions/manifests/tree.ts';
import { remember } from '../../../functions/model/remember.ts';
import { guessCluster } from '../naming.ts';
import type { Repository } from '../repository.ts';
import type { Declared } from './unit.ts';

export interface Reference {
  kind: string;
  name: string;
  namespace?: string;
}

/** What the controllers of one cluster can refer to, as far as Git shows it. */
export class ClusterObjects {
  readonly #repository: Repository;
  readonly #root: string;
  readonly #byKind = new Map<string, Declared[]>();
  readonly #written = new Map<string, Declared[]>();

  /** `root` is the folder that the cluster was bootstrapped from. */
  constructor(repository: Repository, root: string) {
    this.#repository = repository;
    this.#root = root;
  }

  add(objects: Declared[]): void {
    for (const each of objects) remember(this.#byKind, each.object.kind, () => []).push(each);
  }

  /** Those that have been rendered for this cluster so far. */
  all(kind: string): Declared[] {
    return this.#byKind.get(kind) ?? [];
  }

  rendered(reference: Reference): Declared | undefined {
    return this.all(reference.kind).findLast((each) => isNamed(each, reference));
  }

  /** What no unit applies may have been applied by hand, from the file that lies nearest to the cluster's folder. */
  find(reference: Reference): Declared | undefined {
    return (
      this.rendered(reference) ??
      this.#nearest(this.written(reference.kind, reference.name).filter((each) => isNamed(each, reference)))
    );
  }

  /** As they are written in files that mention `word`, without those that lie in another cluster's folder. */
  written(kind: string, word = kind): Declared[] {
    const own = guessCluster(this.#root).cluster;
    return remember(this.#written, `${kind} ${word}`, () =>
      this.#repository
        .filesThatMention(word, kind)
        .filter((file) => own === 'default' || ['default', own].includes(guessCluster(parentOf(file)).cluster))
        .flatMap((file) => this.#repository.manifestsIn(file).map((manifest) => ({ ...manifest, inputs: [file] })))
        .filter(({ object }) => object.kind === kind),
    );
  }

  #nearest(candidates: Declared[]): Declared | undefined {
    const wordsOf = (path: string) => path.split(/[/._-]/);
    const score = (each: Declared) =>
      wordsOf(this.#root).filter((word) => wordsOf(each.placeOf().file).includes(word)).length;
    const best = Math.max(...candidates.map(score));
    const [first, ...rivals] = candidates.filter((each) => score(each) === best);
    return rivals.every(({ object }) => isDeepStrictEqual(object, first?.object)) ? first : undefined;
  }
}

function isNamed({ object: { metadata } }: Declared, { name, namespace }: Reference): boolean {
  return metadata.name === name && (!namespace || !metadata.namespace || metadata.namespace === namespace);
}
