import { posix } from 'node:path';
import pLimit from 'p-limit';
import { stack as stackSchema } from '../../../functions/config/stacks.ts';
import { findManifestFiles } from '../../../functions/manifests/plain-folder.ts';
import { renderStack } from '../../../functions/manifests/render.ts';
import type { Tools } from '../../../functions/manifests/rendering.ts';
import { Survey } from '../../../functions/manifests/survey.ts';
import { pathFrom } from '../../../functions/manifests/tree.ts';
import { type Problem, problemsOf, showableCause } from '../../../functions/model/errors.ts';
import { formatJson } from '../../../functions/model/json.ts';
import type { Manifest } from '../../../functions/model/object.ts';
import { remember } from '../../../functions/model/remember.ts';
import type { Builds } from '../builds.ts';
import type { Settings } from '../proposal.ts';
import type { Repository } from '../repository.ts';

export interface Preview {
  manifests: Manifest[];
  errors: Problem[];
}

/** Shows what a stack would read and render, before it is written. */
export class Previews {
  readonly #repository: Repository;
  readonly #builds: Builds;
  readonly #tools: Tools;
  readonly #rendered = new Map<string, Promise<Preview>>();
  readonly #limit = pLimit(4);

  constructor(repository: Repository, builds: Builds, tools: Tools) {
    this.#repository = repository;
    this.#builds = builds;
    this.#tools = tools;
  }

  /** The files of a folder without a kustomization, and the kustomizations of its subfolders. */
  async filesOf(path: string, { recursive = true, exclude = [], kustomize }: Settings): Promise<string[]> {
    const stack = { ...stackSchema.parse({ name: 'init', cluster: 'init', path }), recursive, exclude, kustomize };
    const { files, bases } = await findManifestFiles(new Survey(this.#repository.tree), path, stack);
    return [
      ...files,
      ...bases.map((base) => this.#builds.all.get(base)?.file ?? posix.join(base, 'kustomization.yaml')),
    ];
  }

  async inputsOf(path: string, settings: Settings): Promise<string[]> {
    const { helm, kustomize } = settings;
    const named = [...(kustomize?.components ?? []), ...(helm?.valuesFiles ?? [])].flatMap(
      (each) => pathFrom(path, each) ?? [],
    );
    const own = helm?.repository ? [] : (this.#builds.all.get(path)?.file ?? (await this.filesOf(path, settings)));
    return this.#builds.withAllUsed([own, named.map((each) => this.#builds.all.get(each)?.file ?? each)].flat());
  }

  render(path: string, settings: Settings = {}): Promise<Preview> {
    const { namespace, recursive, exclude, substitute, substituteFrom, helm, kustomize } = settings;
    const entry = {
      name: 'init',
      cluster: 'init',
      path,
      namespace,
      recursive,
      exclude,
      substitute,
      substituteFrom,
      helm,
      kustomize,
    };
    return remember(this.#rendered, formatJson(entry), () =>
      this.#limit(async () => {
        const { data, error } = stackSchema.safeParse(entry);
        if (!data)
          return {
            manifests: [],
            errors: error.issues.map(({ path, message }) => ({ message: `${path.join('.')}: ${message}` })),
          };
        return renderStack(this.#repository.checkout, data, this.#tools).catch((error) => {
          if (showableCause(error) === undefined) throw error;
          return { manifests: [], errors: problemsOf(error) };
        });
      }),
    );
  }
}
