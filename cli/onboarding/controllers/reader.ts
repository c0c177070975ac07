import { type Stack, stack as stackSchema } from '../../../functions/config/stacks.ts';
import { findSource } from '../../../functions/manifests/inputs.ts';
import { itemsOf, toManifests } from '../../../functions/manifests/objects.ts';
import { Offline } from '../../../functions/manifests/remote/fetcher.ts';
import { renderStack } from '../../../functions/manifests/render.ts';
import type { Tools } from '../../../functions/manifests/rendering.ts';
import { Survey } from '../../../functions/manifests/survey.ts';
import { Tree } from '../../../functions/manifests/tree.ts';
import { readVariables } from '../../../functions/manifests/variables/values.ts';
import { readDocuments } from '../../../functions/manifests/yaml/documents.ts';
import type { Checkout } from '../../../functions/model/checkout.ts';
import { describeProblem, problemsOf } from '../../../functions/model/errors.ts';
import { textAt } from '../../../functions/model/json.ts';
import { type Manifest, typeOf } from '../../../functions/model/object.ts';
import type { LeftOut, Settings } from '../proposal.ts';
import { applicationsOf } from './application-set.ts';
import { fromApplication } from './argo.ts';
import type { Delivery } from './delivery.ts';
import { fromKustomization } from './flux.ts';

const controllerTypes =
  /^((Application|ApplicationSet|AppProject)\.argoproj\.io|Kustomization\.kustomize\.toolkit\.fluxcd\.io)$/;

/** What a folder or a file tells Argo CD or Flux to deploy. */
export interface Contents {
  deliveries: Delivery[];
  /** Whether it declares nothing besides. */
  isOnlyList: boolean;
}

/** Reads Applications and Kustomizations as their controller gets them, with patches and variables applied. */
export class Reader {
  readonly tree: Tree;
  readonly leftOut: LeftOut[] = [];
  /** Files that some folder has read. */
  readonly reached = new Set<string>();
  readonly #checkout: Checkout;
  readonly #texts: Map<string, string>;
  readonly #tools: Tools;

  constructor(checkout: Checkout, texts: Map<string, string>, tools: Tools) {
    this.tree = new Tree(checkout);
    this.#checkout = checkout;
    this.#texts = texts;
    this.#tools = tools;
  }

  mayDeliver(file: string): boolean {
    const text = this.#texts.get(file) ?? '';
    return (
      text.includes('kustomize.toolkit.fluxcd.io/v') ||
      (text.includes('argoproj.io/v') && /^(- )?kind: *["']?Application(Set)?\b/m.test(text))
    );
  }

  async inFolder(path: string, settings: Settings = {}): Promise<Contents> {
    const stack = stackSchema.parse({ name: 'init', cluster: 'init', path, ...settings });
    const survey = new Survey(this.tree);
    const source = await findSource(survey, stack);
    const inputs = [...survey.inputs].sort();
    for (const file of inputs) this.reached.add(file);
    const files = inputs.filter((file) => this.mayDeliver(file));
    if (files.length === 0) return { deliveries: [], isOnlyList: false };

    const { manifests, errors } = await renderStack(
      this.#checkout,
      await this.#lenient(stack, inputs),
      this.#tools,
    ).catch((error) => {
      if (!(error instanceof Offline)) throw error;
      return { manifests: [], errors: problemsOf(error) };
    });
    const [error] = errors;
    if (!error || manifests.length > 0) return this.#contentsOf(manifests, !error);
    const reason = `It did not render, so its Applications and Kustomizations were read without patches or variables. ${describeProblem(error)}`;
    this.leftOut.push({ path, reason });
    const staged = source.type === 'kustomize' ? [...source.staging.files.values()] : [];
    const isPatch = (file: string) => staged.some(({ source, role }) => source === file && role !== 'resource');
    const { deliveries } = await this.inFiles(files.filter((file) => !isPatch(file)));
    for (const { gaps } of deliveries)
      gaps.push(`Its patches and variables, since ${path || '.'} did not render. Fix that, and run init again.`);
    return { deliveries, isOnlyList: false };
  }

  inFiles(files: string[]): Promise<Contents> {
    return this.#contentsOf(
      files.flatMap((file) => this.#manifestsIn(file)),
      true,
    );
  }

  /** The files that hold this object and nothing else. */
  filesOf(kind: string, name: string): string[] {
    const mentions = [...this.#texts].filter(([, text]) => text.includes(name) && text.includes(kind));
    return mentions.flatMap(([file, text]) => {
      const [only, other] = readDocuments(Buffer.from(text), file).documents;
      const isIt = !other && textAt(only?.value, 'kind') === kind && textAt(only?.value, 'metadata', 'name') === name;
      return isIt ? file : [];
    });
  }

  #manifestsIn(file: string): Manifest[] {
    const { documents } = readDocuments(Buffer.from(this.#texts.get(file) ?? ''), file);
    return toManifests(documents.flatMap(itemsOf)).manifests;
  }

  /** Flux takes an unset variable for an empty one. */
  async #lenient(stack: Stack, inputs: string[]): Promise<Stack> {
    if (!stack.substitute) return stack;
    const { values } = await readVariables(new Survey(this.tree), stack);
    const named = inputs.flatMap((file) => this.#texts.get(file)?.match(/(?<=\$\{)\w+/g) ?? []);
    const unset = named.filter((name) => !values.has(name)).map((name) => [name, '']);
    return { ...stack, substitute: { ...Object.fromEntries(unset), ...stack.substitute } };
  }

  async #contentsOf(manifests: Manifest[], isWhole: boolean): Promise<Contents> {
    const theirs = manifests.filter(({ object }) => controllerTypes.test(typeOf(object)));
    const deliveries = (await Promise.all(theirs.map((manifest) => this.#deliveriesOf(manifest)))).flat();
    return { deliveries, isOnlyList: isWhole && theirs.length > 0 && theirs.length === manifests.length };
  }

  async #deliveriesOf(manifest: Manifest): Promise<Delivery[]> {
    const { kind, metadata } = manifest.object;
    if (kind === 'AppProject') return [];
    const deliveries =
      kind === 'Kustomization'
        ? [fromKustomization(manifest) ?? []].flat()
        : (kind === 'Application' ? [manifest] : ((await applicationsOf(manifest, this.tree)) ?? [])).flatMap(
            fromApplication,
          );
    if (deliveries.length === 0) {
      const cause =
        kind === 'ApplicationSet'
          ? 'needs more than a list or Git directory generator and plain placeholders. Write its stacks by hand, or as a pattern.'
          : 'lacks its source or destination, or has a field of the wrong form. Unless it is a patch, write its stack by hand.';
      this.leftOut.push({ path: manifest.placeOf().file, reason: `The ${kind} ${metadata.name} ${cause}` });
    }
    return deliveries;
  }
}
