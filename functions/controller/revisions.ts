import type { RepositoryConfig } from '../config/operator.ts';
import type { FieldRule } from '../config/stacks.ts';
import { type Stack, stacksFileName } from '../config/stacks.ts';
import { GitReader } from '../git/reader.ts';
import { emptyStacksFile, readStacksFile, type StacksFile } from '../manifests/stacks-file.ts';
import type { GitCheckout } from '../model/checkout.ts';
import { InputError, type Problem } from '../model/errors.ts';
import { remember } from '../model/remember.ts';
import type { Repository } from '../ports/forge.ts';
import { baseLimitsOf } from '../stacks/limits.ts';
import { type ClusterAccess, Workspace, type WorkspaceOptions } from '../stacks/workspace.ts';
import type { Store } from '../store/store.ts';
import type { Services } from './services.ts';

/** The repository at one commit, or as a merge would leave it. */
export interface Revision {
  checkout: GitCheckout;
  /** The stacks that this deployment serves. */
  stacks: Stack[];
  /** The stacks that it leaves to other deployments. */
  foreign: Stack[];
  /** All of lockstep.yaml, whoever serves its stacks. */
  file: StacksFile;
  /** What is wrong with lockstep.yaml. There are then no stacks. */
  errors: Problem[];
  workspace: Workspace;
}

interface Options extends Pick<Services, 'config' | 'renderer' | 'clusters' | 'keyringOf' | 'remotesFor' | 'log'> {
  settings: RepositoryConfig;
  repo: Repository;
  store: Store;
}

/** How far a pull request's base branch trusts the stacks that the pull request declares. */
type Trust = Pick<WorkspaceOptions, 'trustedLookups' | 'baseLimits'>;

/** Reads a repository for one job. It remembers what it has read, and also what it failed to read. */
export class Revisions {
  readonly #options: Options;
  readonly #git: GitReader;
  readonly #revisions = new Map<GitCheckout, Promise<Revision>>();
  readonly #access = new Map<string, ClusterAccess>();

  constructor(options: Options) {
    this.#options = options;
    this.#git = new GitReader(options.repo);
  }

  /** For background work, whose failures the job must not inherit. */
  fresh(): Revisions {
    return new Revisions(this.#options);
  }

  async at(commit: string): Promise<Revision> {
    return this.#of(await this.#git.at(commit));
  }

  /** Undefined for a commit that a force-push has dropped. */
  async find(commit: string | undefined): Promise<Revision | undefined> {
    return commit && (await this.#git.has(commit)) ? this.at(commit) : undefined;
  }

  /** While lockstep.yaml is broken on the branch, the stacks are still those of its last valid commit. */
  async lastValidAt(commit: string): Promise<Revision> {
    const revision = await this.at(commit);
    const lastValidCommit = revision.errors.length > 0 && (await this.#options.store.branch.read())?.lastValidCommit;
    return lastValidCommit ? this.at(lastValidCommit) : revision;
  }

  async merge(commits: { base: string; head: string }): Promise<Revision | { conflicts: string[] }> {
    const merge = await this.#git.merge(commits);
    if ('conflicts' in merge) return merge;
    const [{ workspace }, base] = await Promise.all([this.at(commits.base), this.lastValidAt(commits.base)]);
    return this.#of(merge.merged, (head) => ({
      // Whoever can open a pull request could otherwise have a chart read any Secret.
      trustedLookups({ name, cluster }) {
        const listed = workspace.find(name);
        return (listed?.cluster === cluster && listed.helm?.lookup) || [];
      },
      baseLimits: (stack) => baseLimitsOf(stack, base.file, head),
    }));
  }

  #of(checkout: GitCheckout, trustFor?: (head: StacksFile) => Trust): Promise<Revision> {
    const { config, settings, store, log, renderer, clusters, remotesFor } = this.#options;
    // A deployment with a name shares the repository, so a cluster that it does not know is another one's.
    const isServed = ({ cluster }: Stack) => !config.name || settings.clusters.some(({ name }) => name === cluster);
    return remember(this.#revisions, checkout, async () => {
      const { file, errors } = await stacksIn(checkout);
      const stacks = file.stacks.filter(isServed);
      const access = (cluster: string) => remember(this.#access, cluster, () => this.#accessTo(cluster));
      const appliedRules = (stack: string) => this.#appliedRules(stack);
      const tools = { ...remotesFor(settings.name), renderer, clusters, appliedRules, ...trustFor?.(file) };
      const workspace = new Workspace({ ...tools, checkout, stacks, store, log, access });
      return { checkout, stacks, foreign: file.stacks.filter((stack) => !isServed(stack)), file, errors, workspace };
    });
  }

  async #appliedRules(stack: string): Promise<FieldRule[]> {
    const { finished, last } = (await this.#options.store.progress.read(stack)) ?? {};
    const revisions = await Promise.all([finished, last].map((push) => this.find(push?.commit)));
    return revisions.flatMap((revision) => revision?.workspace.find(stack)?.sensitive ?? []);
  }

  #accessTo(cluster: string): ClusterAccess {
    const { settings, keyringOf } = this.#options;
    const grant = settings.clusters.find(({ name }) => name === cluster);
    if (grant) return { namespaces: grant.namespaces, keyring: keyringOf(cluster) };
    const allowed = settings.clusters.map(({ name }) => name).join(', ');
    const message = `This repository may not reach a cluster named ${cluster}. Use one of ${allowed}, or ask Lockstep's operator.`;
    throw new InputError({ file: stacksFileName, message });
  }
}

async function stacksIn(checkout: GitCheckout): Promise<Pick<Revision, 'file' | 'errors'>> {
  try {
    return { file: (await readStacksFile(checkout)) ?? emptyStacksFile, errors: [] };
  } catch (error) {
    if (error instanceof InputError) return { file: emptyStacksFile, errors: error.problems };
    throw error;
  }
}
