import pMap from 'p-map';
import { approversOf, isNamedIn, isTeam } from '../../config/operator.ts';
import type { Stack } from '../../config/stacks.ts';
import { touchedStacks } from '../../manifests/touched.ts';
import { remember } from '../../model/remember.ts';
import type { PushRef } from '../../model/run.ts';
import type { Repository } from '../../ports/forge.ts';
import { clustersOf, type Merge, type Push, pushesOf } from '../../store/branch.ts';
import type { Using } from '../context.ts';
import type { GateFacts } from './gates/gate.ts';
import type { StoredStack } from './stored.ts';

type Context = Using<'repo' | 'store' | 'settings' | 'revisions'>;

/** The approvers of one cluster. It asks GitHub about each person once. */
class Approvers {
  /** Lockstep may not read these, so nobody counts as their member. */
  readonly unreadTeams = new Set<string>();
  readonly #repo: Repository;
  readonly #listed: string[];
  readonly #answers = new Map<string, Promise<boolean>>();

  constructor(repo: Repository, listed: string[]) {
    this.#repo = repo;
    this.#listed = listed;
  }

  include(login: string): Promise<boolean> {
    return remember(this.#answers, login, async () => {
      if (isNamedIn(this.#listed, login)) return true;
      for (const team of this.#listed.filter(isTeam)) {
        const isMember = await this.#repo.isInTeam(login, team);
        if (isMember) return true;
        if (isMember === undefined) this.unreadTeams.add(team);
      }
      return false;
    });
  }

  /** Those who merged a pull request or approved its last commit. Anyone can write any author into a pushed commit. */
  async behind({ pull }: Merge): Promise<string[]> {
    if (!pull) return [];
    const reviews = await this.#repo.approvingReviews(pull.number);
    const reviewers = reviews.filter(({ commit }) => commit === pull.head).map(({ author }) => author);
    // GitHub names whoever turned auto-merge on as the merger, although commits can follow that.
    const people = [...reviewers, ...(pull.mergedBy && !pull.decidedAt ? [pull.mergedBy] : [])];
    return (await pMap(people, async (login) => ((await this.include(login)) ? [login] : []))).flat();
  }
}

/** A stack that a person may not approve, resume, roll back or override. */
export interface Forbidden extends NonNullable<GateFacts['unapproved']> {
  stack: string;
}

/** Every cluster that a stack has been on counts, so that to move it to another opens nothing. */
export async function forbiddenTo(
  { repo, settings, store }: Using<'repo' | 'settings' | 'store'>,
  login: string,
  stacks: string[],
): Promise<Forbidden[]> {
  if (stacks.length === 0 || !settings.clusters.some(({ approvers }) => approvers)) return [];
  const branch = await store.branch.read();
  const forbidden = new Map<string, Forbidden>();
  for (const { name: cluster, approvers: listed } of settings.clusters) {
    // The branch forgets a removed stack in time, and its pause may then be on any cluster.
    const isOn = (clusters: string[]) => clusters.length === 0 || clusters.includes(cluster);
    const guarded = listed ? stacks.filter((stack) => isOn(clustersOf(branch, stack))) : [];
    if (!listed || guarded.length === 0) continue;
    const approvers = new Approvers(repo, listed);
    if (await approvers.include(login)) continue;
    for (const stack of guarded) forbidden.set(stack, { stack, ...describe(listed, approvers) });
  }
  return [...forbidden.values()];
}

/** Whether the cluster's approvers have approved all that applying a commit would carry along, and which of them did. */
export async function checkApprovers(
  context: Context,
  stored: StoredStack,
  stack: Stack,
  target: PushRef,
): Promise<Pick<GateFacts, 'unapproved'> & { approvedBy: string[] }> {
  const listed = approversOf(context.settings, stack.cluster);
  if (!listed) return { approvedBy: [] };
  const approvers = new Approvers(context.repo, listed);
  const { approval, progress } = stored;
  const started = progress.current.last?.sequence ?? 0;
  const isOpen = approval && started < approval.sequence && approval.sequence <= target.sequence;
  const command = isOpen && approval.by && (await approvers.include(approval.by)) ? approval : undefined;

  const approvedBy = command?.by ? [command.by] : [];
  for (const { push, names } of await carriedPushes(context, stored, stack, target)) {
    if (push.sequence <= (command?.sequence ?? 0)) continue;
    const people = await approversOfPush(context, approvers, push, names);
    if (!people) return { unapproved: describe(listed, approvers), approvedBy: [] };
    approvedBy.push(...people);
  }
  return { approvedBy };
}

/** The freezes that hold a commit: those at the tip, and those that a later push has lifted without an approver. */
export async function freezesAt(context: Context, stored: StoredStack, stack: Stack, { sequence }: PushRef) {
  const later = pushesOf(stored.branch, stack.name).filter((push) => push.lifted && push.sequence > sequence);
  const unlifted = async (push: Push) =>
    ((await checkApprovers(context, stored, stack, push)).unapproved && push.lifted) || [];
  return [...(stored.branch?.freezes ?? []), ...(await pMap(later, unlifted, { concurrency: 4 })).flat()];
}

function describe(listed: string[], { unreadTeams }: Approvers) {
  return { approvers: listed, unreadTeams: unreadTeams.size > 0 ? [...unreadTeams] : undefined };
}

/**
 * The pushes up to a commit that the stack has not started, each with the names under which it touched the stack. A stack
 * that one of them removed from the cluster may be this one under its old name, so what it had not started counts too.
 */
async function carriedPushes({ store }: Context, { branch, progress }: StoredStack, stack: Stack, target: PushRef) {
  const pushes = branch?.pushes.filter(({ sequence }) => sequence <= target.sequence) ?? [];
  const startedBy = new Map([[stack.name, progress.current.last?.sequence ?? 0]]);
  const unstartedIn = ({ stacks, sequence }: Push) =>
    stacks.flatMap(({ name }) => (sequence > (startedBy.get(name) ?? sequence) ? name : []));

  // From the newest back, so that a chain of renames is followed.
  for (const push of pushes.toReversed().filter(({ stacks }) => stacks.length > 0)) {
    if (unstartedIn(push).length === 0) continue;
    const removed = pushes
      .flatMap(({ stacks }) => stacks)
      .filter(({ cluster, removedBy }) => removedBy === push.commit && cluster === stack.cluster);
    for (const { name } of removed)
      if (!startedBy.has(name)) startedBy.set(name, (await store.progress.read(name))?.last?.sequence ?? 0);
  }
  return pushes.map((push) => ({ push, names: unstartedIn(push) })).filter(({ names }) => names.length > 0);
}

/** Undefined if anything in the push that touches these stacks is not approved. */
async function approversOfPush(context: Context, approvers: Approvers, push: Push, names: string[]) {
  const { from, commit, merges, isFastForward } = push;
  // After a force-push, nothing says what else came with the tip.
  const isForced = from && !isFastForward && !(await context.repo.descends({ from, to: commit }));
  if (merges.length === 0 || isForced) return undefined;
  const approvedBy = [];
  for (const [index, merge] of merges.entries()) {
    const people = await approvers.behind(merge);
    const before = merges[index - 1]?.commit ?? from;
    const isAttributed = merge.stacks.some((name) => names.includes(name));
    if (people.length === 0 && (isAttributed || (await touches(context, before, merge.commit, names))))
      return undefined;
    if (isAttributed) approvedBy.push(...people);
  }
  return approvedBy;
}

/** A pull request's plan can be older than the stack's inputs, so the trees decide. */
async function touches({ revisions }: Context, from: string | undefined, to: string, names: string[]) {
  const [before, after] = await Promise.all([revisions.find(from), revisions.find(to)]);
  if (!before || !after || before.errors.length + after.errors.length > 0) return true;
  const stacks = after.stacks.filter(({ name }) => names.includes(name));
  return stacks.length < names.length || (await touchedStacks(before, { ...after, stacks })).length > 0;
}
