import { isDeepStrictEqual } from 'node:util';
import { isListedBot } from '../../config/operator.ts';
import type { JobKey } from '../../model/job-key.ts';
import type { Click, PullRequest } from '../../ports/forge.ts';
import type { ResyncRecord } from '../../store/reports.ts';
import { missingBranch } from '../branch/missing.ts';
import { mayHoldCommand } from '../commands/command-line.ts';
import type { Using } from '../context.ts';

/** How long a comment may take to show in GitHub's list. */
const lagMs = 5 * 60_000;

type Context = Using<'repo' | 'store' | 'settings' | 'requeue'>;

interface Found {
  keys: JobKey[];
  seen: ResyncRecord;
  problem?: Error;
}

/**
 * Requeues what no webhook told of. `clicks` are those of this repository that no worker was given, if they are known.
 * Where one source fails, the others still count.
 */
export async function findMissed(context: Context, clicks: Click[] | undefined): Promise<void> {
  const record = await context.store.resync.edit({});
  const known = record.content;
  const results = await Promise.allSettled([
    missedPushes(context, known),
    missedCommands(context, known),
    missedMergeGroups(context, known),
    missedClicks(clicks, known),
  ]);
  const found = results.map(
    (each): Found => ('value' in each ? each.value : { keys: [], seen: {}, problem: each.reason }),
  );
  await context.requeue(found.flatMap(({ keys }) => keys));
  const seen: ResyncRecord = Object.assign({}, known, ...found.map(({ seen }) => seen));
  if (!isDeepStrictEqual(seen, known)) await record.save(seen);
  const problem = found.find((each) => each.problem)?.problem;
  if (problem) throw problem;
}

/** A pull request whose webhook did come is enqueued too, once for each head, and its job then finds nothing to do. */
async function missedPushes({ repo, store, settings }: Context, known: ResyncRecord): Promise<Found> {
  const [tip, branch, pulls] = await Promise.all([
    repo.branchTip(settings.branch),
    store.branch.read(),
    repo.openPullRequests(),
  ]);
  const headsOf = (isWanted: (pull: PullRequest) => boolean) =>
    Object.fromEntries(pulls.filter(isWanted).map(({ number, head }) => [number, head]));
  const heads = headsOf(({ baseBranch }) => baseBranch === settings.branch);
  const strays = headsOf(({ targetsDefaultBranch }) => !tip && targetsDefaultBranch);
  const numbers = [...changed(known.heads, heads), ...changed(known.strays, strays)];
  const keys = numbers.map((number): JobKey => ({ kind: 'pull', number }));
  return {
    keys: tip && tip !== branch?.tip ? [{ kind: 'branch' }, ...keys] : keys,
    seen: { heads, strays },
    problem: tip ? undefined : missingBranch(settings),
  };
}

function changed(before: Record<string, string> = {}, after: Record<string, string>): number[] {
  return Object.keys({ ...before, ...after }).flatMap((number) =>
    before[number] === after[number] ? [] : Number(number),
  );
}

async function missedCommands({ repo, store, settings }: Context, known: ResyncRecord): Promise<Found> {
  const shortlyBefore = (time: number) => new Date(time - lagMs).toISOString();
  // The first look does not go back far, because what was done about an old command is no longer known.
  const { since, ids } = known.commands ?? { since: shortlyBefore(store.clock.now()), ids: [] };
  const comments = await repo.commentsSince(since);
  const commands = comments.filter(
    ({ isBot, author, body, createdAt }) =>
      (!isBot || isListedBot(settings, author)) && createdAt >= since && mayHoldCommand(body),
  );
  const keys: JobKey[] = [];
  for (const { id, number, onIssue } of commands) {
    if (ids.includes(id) || (await store.pulls.tryGet(String(number)))?.handled?.includes(id)) continue;
    keys.push({ kind: 'comment', number, commentId: id, ...(onIssue && { onIssue }) });
  }
  // The time moves only with the comments, so that a quiet repository is asked the same question each time.
  const times = comments.map(({ updatedAt }) => shortlyBefore(Date.parse(updatedAt)));
  const next = [since, ...times].sort().at(-1) ?? since;
  const recent = commands.filter(({ createdAt }) => createdAt >= next);
  return { keys, seen: { commands: { since: next, ids: recent.map(({ id }) => id) } } };
}

async function missedMergeGroups({ repo, store, settings }: Context, known: ResyncRecord): Promise<Found> {
  const groups = await repo.mergeGroups(settings.branch);
  const keys: JobKey[] = [];
  for (const group of groups) {
    if (known.mergeGroups?.includes(group.commit) || (await store.commits.tryGet(group.commit))?.check) continue;
    keys.push({ kind: 'merge-group', ...group });
  }
  return { keys, seen: { mergeGroups: groups.map(({ commit }) => commit) } };
}

function missedClicks(clicks: Click[] | undefined, known: ResyncRecord): Found {
  if (!clicks) return { keys: [], seen: {} };
  const keys = clicks.flatMap(({ id, key }) => (known.clicks?.includes(id) ? [] : key));
  return { keys, seen: { clicks: clicks.map(({ id }) => id) } };
}
