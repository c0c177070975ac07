import pMap from 'p-map';
import type { Stack } from '../config/stacks.ts';
import { type Live, readLive } from '../engine/health/live.ts';
import { HealthRules } from '../engine/health/rules.ts';
import type { Listings } from '../engine/plan/listing.ts';
import { belongsInPlan, planStack, type Work, withError } from '../engine/plan/plan.ts';
import type { PlanRequest } from '../engine/plan/request.ts';
import type { Sibling, Siblings } from '../engine/siblings.ts';
import { summarizeStatusError } from '../engine/status-errors.ts';
import { Cluster, type ClusterOptions } from '../kubernetes/cluster.ts';
import { ClusterError, isStatusError } from '../kubernetes/failures.ts';
import { readHealthScripts } from '../manifests/health-scripts.ts';
import type { ClusterApis } from '../manifests/helm/capabilities.ts';
import type { Fetcher } from '../manifests/remote/fetcher.ts';
import { renderStack } from '../manifests/render.ts';
import { type ClusterLookups, objectsOf, type Rendering } from '../manifests/rendering.ts';
import { unresolvedProblems } from '../manifests/unresolved.ts';
import type { Checkout } from '../model/checkout.ts';
import { InputError } from '../model/errors.ts';
import type { KubeObject } from '../model/object.ts';
import type { StackPlan } from '../model/plan.ts';
import { emptyPlan } from '../model/plan.ts';
import { remember } from '../model/remember.ts';
import type { RemoteRepositories } from '../model/remote.ts';
import type { Clusters } from '../ports/clusters.ts';
import type { Keyring } from '../ports/keyring.ts';
import type { Log } from '../ports/log.ts';
import type { Renderer } from '../ports/renderer.ts';
import type { Store } from '../store/store.ts';
import { type BaseLimits, namespaceLimitsOf, userOf } from './limits.ts';
import { isAppliedFor, lookUp } from './lookups.ts';
import type { SiblingSource } from './siblings.ts';
import { siblingsOf } from './siblings.ts';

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
  /** In the CLI, a transient error fails only its own stack's plan, because nothing retries it. */
  showsEveryError?: true;
  /** For a pull request: the patterns of `helm.lookup` that its base branch lists. */
  trustedLookups?(stack: Stack): string[];
  /** For a pull request. */
  baseLimits?(stack: Stack): BaseLimits;
  appliedRules?: PlanRequest['appliedRules'];
  /** Throws for a cluster that may not be reached. */
  access(cluster: string): ClusterAccess;
}

/** How a chart asks its cluster: through a run's connection, or through a new one that the signal ends. */
interface Via {
  connection?: Cluster;
  signal?: AbortSignal;
}

export interface PlanOptions {
  /** Left out, every stack of this workspace counts as out of sync. */
  siblings?(): Promise<SiblingSource>;
  baseline?(stack: Stack): Promise<PlanRequest['baseline']>;
  /** Sees what a stack's plan has read of the cluster, unless errors cut the plan short. */
  inspect?(work: Work, rules: HealthRules): Promise<void>;
  skipsHooks?: boolean;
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
  /** The stacks whose rendering depends on what a `lookup` found. */
  readonly #lookedUp = new Set<string>();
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
  render(stack: Stack, via: Via = {}): Promise<Rendering> {
    const { checkout, renderer, fetcher, repositories } = this.#options;
    const target = () =>
      remember(this.#apis, stack.name, () => this.#withCluster(stack, via, (cluster) => this.#apisOf(stack, cluster)));
    // Asked only for an encrypted file, so that a stack renders even where its cluster may not be reached.
    const keyring: Keyring = async (envelopes) => this.#options.access(stack.cluster).keyring(envelopes);
    const find: ClusterLookups['find'] = (request) => {
      this.#lookedUp.add(stack.name);
      return this.#withCluster(stack, via, (cluster) => lookUp(cluster, this.#namespacesOf(stack), request));
    };
    const isApplied = isAppliedFor(stack, this.stacks, this.store.states);
    const lookups = { find, isApplied, trusted: this.#options.trustedLookups?.(stack) ?? stack.helm?.lookup ?? [] };
    return remember(this.#renderings, stack.name, () =>
      renderStack(checkout, stack, { renderer, fetcher, repositories, target, keyring, lookups }),
    );
  }

  /** Asks no cluster and needs no key, so a chart gets Helm's own defaults. */
  renderOffline(stack: Stack): Promise<Rendering> {
    const { checkout, renderer, fetcher, repositories } = this.#options;
    return renderStack(checkout, stack, { renderer, fetcher, repositories });
  }

  /** The stack's rules for such objects. Throws what is wrong with their scripts. */
  async healthRules(stack: Stack, objects: KubeObject[], { checksAll = false } = {}): Promise<HealthRules> {
    const { checkout, renderer, fetcher, repositories } = this.#options;
    const { health = [], healthScripts: written } = stack;
    const scripts = written
      ? await readHealthScripts(checkout, { written, objects, checksAll }, { renderer, fetcher, repositories })
      : new Map();
    return new HealthRules(health, scripts, this.store.clock);
  }

  /** The caller closes it. */
  connect(stack: Stack, options: Pick<ClusterOptions, 'signal' | 'guardWrite'> = {}): Cluster {
    // This throws for a cluster that the repository may not reach.
    this.#options.access(stack.cluster);
    const connection = this.#options.clusters.connect({ cluster: stack.cluster, impersonate: this.#userOf(stack) });
    return new Cluster({ name: stack.cluster, connection, clock: this.store.clock, log: this.log, ...options });
  }

  /** For an apply, which holds the claim. What a chart looked up earlier may have changed, so it is rendered again. */
  request(stack: Stack, cluster: Cluster, siblings: Siblings): Promise<Omit<PlanRequest, 'state'>> {
    if (this.#lookedUp.delete(stack.name)) this.#renderings.delete(stack.name);
    return this.#request(stack, cluster, siblings);
  }

  async #request(stack: Stack, cluster: Cluster, siblings: Siblings): Promise<Omit<PlanRequest, 'state'>> {
    if (stack.unresolved?.length) throw new InputError(unresolvedProblems(stack));
    return {
      stack,
      rendering: await this.render(stack, { connection: cluster }),
      cluster,
      siblings,
      namespaces: this.#namespacesOf(stack),
      basePolicies: this.#options.baseLimits?.(stack).policies,
      appliedRules: this.#options.appliedRules,
    };
  }

  /** Takes no lease and writes nothing. */
  async plan(
    stacks: Stack[],
    { siblings, baseline, inspect, skipsHooks, signal, onPlanned }: PlanOptions = {},
  ): Promise<StackPlan[]> {
    const clusters = new Map<string, Cluster>();
    const listingsOn = new WeakMap<Cluster, Listings>();
    const siblingsOn = this.siblings(stacks, siblings);
    const planOne = async (stack: Stack): Promise<StackPlan> => {
      let own: Cluster | undefined;
      try {
        const connect = () => this.connect(stack, { signal });
        // Only stacks that impersonate nobody share a connection.
        if (this.#userOf(stack)) own = connect();
        const cluster = own ?? remember(clusters, stack.cluster, connect);
        const [request, state, pause, earlier] = await Promise.all([
          this.#request(stack, cluster, siblingsOn(stack.cluster)),
          this.store.states.read(stack.name),
          this.store.pauseOn(stack.name),
          baseline?.(stack),
        ]);
        // A bad script must show before the merge.
        const rules = await this.healthRules(stack, objectsOf(request.rendering));
        const listings = remember(listingsOn, cluster, (): Listings => new Map());
        const { plan, work } = await planStack({ ...request, listings, state, skipsHooks, baseline: earlier });
        if (work) await inspect?.(work, rules);
        return { ...plan, pause };
      } catch (error) {
        if (belongsInPlan(error) || this.#options.showsEveryError) return withError(emptyPlan(stack), error);
        throw error;
      } finally {
        own?.close();
      }
    };
    try {
      return await pMap(stacks, (stack) => planOne(stack).finally(onPlanned), { concurrency: stacksAtOnce });
    } finally {
      for (const cluster of clusters.values()) cluster.close();
    }
  }

  async planOne(stack: Stack): Promise<StackPlan> {
    const [plan] = await this.plan([stack]);
    return plan as StackPlan;
  }

  /** What the cluster holds of a stack now. Undefined if it has nothing in state. Throws if it cannot be read. */
  async live(stack: Stack, { signal }: Pick<PlanOptions, 'signal'> = {}): Promise<Live | undefined> {
    const state = await this.store.states.read(stack.name);
    if (!state?.objects.length) return undefined;
    const namespaces = this.#namespacesOf(stack);
    const rulesFor = (objects: KubeObject[]) => this.healthRules(stack, objects);
    const cluster = this.connect(stack, { signal });
    return readLive({ stack, state, cluster, namespaces, rulesFor }).finally(() => cluster.close());
  }

  /** `planned` are the stacks that are planned or applied together. */
  siblings(
    planned: Stack[],
    source?: () => Promise<SiblingSource>,
    signal?: AbortSignal,
  ): (cluster: string) => Siblings {
    const all = async () => ({ workspace: this, outOfSync: new Set(this.#byName.keys()) });
    const together = { stacks: planned, describe: (stacks: Stack[]) => this.describe(stacks, signal) };
    return siblingsOf(this.store.states, together, source ?? all);
  }

  describe(stacks: Stack[], signal?: AbortSignal): Promise<Sibling[]> {
    const describeOne = async (stack: Stack) => {
      const { manifests, errors } = await this.render(stack, { signal });
      return { name: stack.name, namespace: stack.namespace, manifests, broken: errors.length > 0 };
    };
    return pMap(stacks, describeOne, { concurrency: stacksAtOnce });
  }

  #userOf(stack: Stack): string | undefined {
    return userOf(stack, this.#options.baseLimits?.(stack));
  }

  #namespacesOf(stack: Stack): PlanRequest['namespaces'] {
    return namespaceLimitsOf(stack, this.#options.access(stack.cluster).namespaces, this.#options.baseLimits?.(stack));
  }

  async #apisOf(stack: Stack, cluster: Cluster): Promise<ClusterApis> {
    const [version, discovery, state] = await Promise.all([
      cluster.version(),
      cluster.discover(),
      // A rebuild renders to replace a state that cannot be read. Any other run fails on its own read.
      this.store.states.tryGet(stack.name),
    ]);
    const crds = [...(state?.objects ?? []), ...(state?.pending ?? [])].filter(
      ({ kind }) => kind === 'CustomResourceDefinition',
    );
    return { version, resources: discovery.resources(), ownCrds: crds.map(({ name }) => name) };
  }

  /** Reads for a chart, through the run's connection if there is one. */
  async #withCluster<T>(stack: Stack, { connection, signal }: Via, read: (cluster: Cluster) => Promise<T>): Promise<T> {
    const cluster = connection ?? this.connect(stack, { signal });
    try {
      return await read(cluster);
    } catch (error) {
      if (!isStatusError(error)) throw error;
      throw new ClusterError(
        `Cluster ${stack.cluster} failed a request that Lockstep made to render a chart: ${summarizeStatusError(error, true)}`,
      );
    } finally {
      if (!connection) cluster.close();
    }
  }
}
