import { InputError } from '../../model/errors.ts';
import type { KubeObject, Manifest } from '../../model/object.ts';
import type { UncheckedRendering } from '../rendering.ts';
import type { Answers, View } from './answers.ts';
import { neverRuns } from './hooks.ts';

export type Render = (answers?: Answers) => Promise<UncheckedRendering>;

/** By the name that the stack's rules give each. A hook's other forms have a number after it. */
export type Objects = Map<string, KubeObject>;

export interface Output {
  rendering: UncheckedRendering;
  objects: Objects;
  /** Rendered once more. A field that differs from `objects` is random. */
  again: Objects;
}

/** Renders a stack under other views of what its lookups found, so that the outputs can be compared. */
export class Trials {
  readonly answers: Answers;
  readonly nameOf: (object: KubeObject) => string;
  readonly #render: Render;

  constructor(render: Render, answers: Answers, nameOf: (object: KubeObject) => string) {
    this.#render = render;
    this.answers = answers;
    this.nameOf = nameOf;
  }

  get found(): KubeObject[] {
    return this.answers.lookups.flatMap(({ objects = [] }) => objects);
  }

  with(answers: Answers): Trials {
    return new Trials(this.#render, answers, this.nameOf);
  }

  /** Undefined if the chart fails on what it is shown. */
  async renderAs(view: View): Promise<Output | undefined> {
    try {
      return this.outputOf(await this.#render(this.answers.seenAs(view)));
    } catch (error) {
      if (error instanceof InputError) return undefined;
      throw error;
    }
  }

  outputOf(rendering: UncheckedRendering): Output {
    const objectsIn = (manifests: Manifest[]) =>
      new Map([...this.byName(manifests)].map(([name, { object }]) => [name, object]));
    const objects = objectsIn(rendering.manifests);
    return { rendering, objects, again: rendering.again ? objectsIn(rendering.again) : objects };
  }

  byName(manifests: Manifest[]): Map<string, Manifest> {
    const formsOf = (manifest: Manifest): [string, Manifest][] => {
      const name = this.nameOf(manifest.object);
      const others = (manifest.otherForms ?? []).map((form, at): [string, Manifest] => [`${name} ${at}`, form]);
      return [[name, manifest], ...others];
    };
    return new Map(manifests.filter(({ object }) => !neverRuns(object)).flatMap(formsOf));
  }
}
