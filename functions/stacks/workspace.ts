import pMap from 'p-map';
import { type Stack, stackName } from '../config/stacks.ts';
import { planStack } from '../engine/plan/plan.ts';
import type { PlanRequest } from '../engine/plan/request.ts';
import { Declarations, type Sibling, type Siblings } from '../engine/siblings.ts';
import { Cluster, type ClusterOptions } from '../kubernetes/cluster.ts';
import { isStatusError, Unreachable } from '../kubernetes/failures.ts';
import type { ClusterApis } from '../manifests/helm/capabilities.ts';
import type { Fetcher } from '../manifests/remote/fetcher.ts';
import { type Rendering, renderStack } from '../manifests/render.ts';
import type { Checkout } from '../model/checkout.ts';
import { LockstepError, problemsOf } from '../model/errors.ts';
import type { StackPlan } from '../model/plan.ts';
import { remember } from '../model/remember.ts';
import type { RemoteRepositories } from '../model/remote.ts';
import type { Clusters } from '../ports/clusters.ts';
import type { Keyring } from '../ports/keyring.ts';
import type { Log } from '../ports/log.ts';
import type { Renderer } from '../ports/renderer.ts';
import type { Store } from '../store/store.ts';

const stacksAtOnce = 4;

export interface ClusterAccess {
  /** Patterns of the only namespaces that may be reached. */
  namespaces?: string[];
  keyring: Keyring;
}

export interface WorkspaceOptions {
  checkout: Checkout;
  stacks: Stack[];
  store: Store;
  renderer: Renderer;
  clusters: Clusters;
  fetcher: Fetcher;
  repositories: RemoteRepositories;
  log: Log;
  /** Throws for a cluster that may not be reached. */
  access(cluster: string): ClusterAccess;
}

/** The stacks that a run looks at. */
export interface SiblingStacks {
  planned: Stack[];
  /** Those whose declarations may not be applied yet. */
  outOfSync(): Promise<Stack[]>;
  /** What those of one cluster declare, where rendering each is not the way to find out. */
  describeOutOfSync?(stacks: Stack[]): Promise<Sibling[]>;
}

export interface PlanOptions extends Partial<Omit<SiblingStacks, 'planned'>> {
  baseline?(stack: Stack): Promise<PlanRequest['baseline']>;
  signal?: AbortSignal;
  onPlanned?(): void;
}

/** The stacks of one checkout, with their state and their clusters. The CLI and the service both work through it. */
export class Workspace {
  readonly stacks: Stack[];
  readonly store: Store;
  readonly log: Log;
  readonly #options: WorkspaceOptions;
  readonly #byName: Map<string, Stack>;
  readonly #renderings = new Map<string, Promise<Rendering>>();
  readonly #apis = new Map<string, Promise<ClusterApis>>();

  constructor(options: WorkspaceOptions) {
    this.stacks = options.stacks;
    this.store = options.store;
    this.log = options.log;
    this.#options = options;
    this.#byName = new Map(options.stacks.map((stack) => [stack.name, stack]));
  }

  find(name: string): Stack | undefined {
    return this.#byName.get(name);
  }

  /** A chart is rendered for its cluster, so this can throw what reading that throws. */
  render(stack: Stack, connection?: Cluster): Promise<Rendering> {
    const { checkout, renderer, fetcher, repositories } = this.#options;
    const target = () => remember(this.#apis, stack.name, () => this.#apisOf(stack, connection));
    // Asked only for an encrypted file, so that a stack renders even where its cluster may not be reached.
    const keyring: Keyring = async (envelopes) => this.#options.access(stack.cluster).keyring(envelopes);
    return remember(this.#renderings, stack.name, () =>
      renderStack(checkout, stack, { renderer, fetcher, repositories, target, keyring }),
    );
  }

  /** Asks no cluster and needs no key, so a chart gets Helm's own defaults. */
  renderOffline(stack: Stack): Promise<Rendering> {
    const { checkout, renderer, fetcher, repositories } = this.#options;
    return renderStack(checkout, stack, { renderer, fetcher, repositories });
  }

  /** The caller closes it. */
  connect(stack: Pick<Stack, 'cluster'>, options: Pick<ClusterOptions, 'signal' | 'guardWrite'> = {}): Cluster {
    // This throws for a cluster that the repository may not reach.
    this.#options.access(stack.cluster);
    const connection = this.#options.clusters.connect(stack);
    return new Cluster({ name: stack.cluster, connection, clock: this.store.clock, log: this.log, ...options });
  }

  async request(stack: Stack, cluster: Cluster, siblings: Siblings): Promise<Omit<PlanRequest, 'state'>> {
    const { namespaces } = this.#options.access(stack.cluster);
    return { stack, rendering: await this.render(stack, cluster), cluster, siblings, namespaces };
  }

  /** Takes no lease and writes nothing. */
  async plan(
    stacks: Stack[],
    { outOfSync = async () => this.stacks, describeOutOfSync, baseline, signal, onPlanned }: PlanOptions = {},
  ): Promise<StackPlan[]> {
    const clusters = new Map<string, Cluster>();
    const siblingsOn = this.siblings({ planned: stacks, outOfSync, describeOutOfSync });
    const planOne = async (stack: Stack): Promise<StackPlan> => {
      try {
        const cluster = remember(clusters, stack.cluster, () => this.connect(stack, { signal }));
        const [request, state, pause, earlier] = await Promise.all([
          this.request(stack, cluster, siblingsOn(stack.cluster)),
          this.store.states.read(stack.name),
          this.store.pauses.read(stack.name),
          baseline?.(stack),
        ]);
        return { ...(await planStack({ ...request, state, baseline: earlier })).plan, pause };
      } catch (error) {
        if (error instanceof LockstepError) return failedPlan(stack, error);
        throw error;
      }
    };
    try {
      return await pMap(stacks, (stack) => planOne(stack).finally(onPlanned), { concurrency: stacksAtOnce });
    } finally {
      for (const cluster of clusters.values()) cluster.close();
    }
  }

  async planOne(stack: Stack, options?: PlanOptions): Promise<StackPlan> {
    const [plan] = await this.plan([stack], options);
    return plan as StackPlan;
  }

  /** By cluster. Each set of declarations is made at most once, and only if some stack asks for it. */
  siblings({
    planned,
    outOfSync,
    describeOutOfSync = (stacks) => this.describe(stacks),
  }: SiblingStacks): (cluster: string) => Siblings {
    const made = new Map<string, Promise<Declarations>>();
    const once = (key: string, describe: () => Promise<Sibling[]>) =>
      remember(made, key, async () => new Declarations(await describe()));
    const owners = new Map<string, Promise<string | undefined>>();
    const ownerIdOf = (name: string) => remember(owners, name, async () => (await this.store.states.read(name))?.owner);
    return (cluster) => {
      const onCluster = (stacks: Stack[]) => stacks.filter((stack) => stack.cluster === cluster);
      return {
        planned: () => once(`planned ${cluster}`, () => this.describe(onCluster(planned))),
        outOfSync: () => once(`changing ${cluster}`, async () => describeOutOfSync(onCluster(await outOfSync()))),
        owner: async ({ id, stack }) => {
          // The name comes from the cluster, and is about to become part of a key.
          if (!stackName.safeParse(stack).success || (await ownerIdOf(stack)) !== id) return undefined;
          return once(`owner ${stack}`, () => this.describe(this.stacks.filter(({ name }) => name === stack)));
        },
      };
    };
  }

  describe(stacks: Stack[]): Promise<Sibling[]> {
    const describeOne = async (stack: Stack) => {
      const { manifests, errors } = await this.render(stack);
      return { name: stack.name, namespace: stack.namespace, manifests, broken: errors.length > 0 };
    };
    return pMap(stacks, describeOne, { concurrency: stacksAtOnce });
  }

  async #apisOf(stack: Stack, connection?: Cluster): Promise<ClusterApis> {
    const cluster = connection ?? this.connect(stack);
    try {
      const [version, discovery, state] = await Promise.all([
        cluster.version(),
        cluster.discover(),
        // A rebuild renders to replace a state that cannot be read. Any other run fails on its own read.
        this.store.states.read(stack.name).catch(() => undefined),
      ]);
      const crds = [...(state?.objects ?? []), ...(state?.pending ?? [])].filter(
        ({ kind }) => kind === 'CustomResourceDefinition',
      );
      return { version, resources: discovery.resources(), ownCrds: crds.map(({ name }) => name) };
    } catch (error) {
      if (!isStatusError(error)) throw error;
      throw new LockstepError(
        `Cluster ${stack.cluster} did not tell its version and APIs, which a chart needs: ${error.message}.`,
      );
    } finally {
      if (!connection) cluster.close();
    }
  }
}

export function failedPlan({ name, cluster }: Stack, error: unknown): StackPlan {
  const plan = { name, cluster, changes: [], errors: problemsOf(error), warnings: [] };
  return error instanceof Unreachable ? { ...plan, unreachable: true } : plan;
}
