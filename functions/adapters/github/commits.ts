import pMap from 'p-map';
import * as z from 'zod';
import type { MergedChange } from '../../ports/forge.ts';
import type { Installation } from './client.ts';
import { pageSize } from './client.ts';
import { unless } from './errors.ts';
import { login, time } from './fields.ts';

const maxPages = 10;
const maxCommits = 250;

const withSha = z.object({ sha: z.string() });

const commit = z
  .object({
    sha: z.string(),
    parents: z.array(withSha),
    author: z.object({ login: z.string().optional() }).nullable(),
    commit: z.object({ author: z.object({ name: z.string() }), committer: z.object({ date: time }) }),
  })
  .transform(({ sha, parents, author, commit }) => ({
    sha,
    parent: parents[0]?.sha,
    author: author?.login ?? commit.author.name,
    at: commit.committer.date,
  }));
type Commit = z.infer<typeof commit>;

const comparison = z.object({ merge_base_commit: withSha, total_commits: z.number(), commits: z.array(commit) });

const associatedPulls = z.array(
  z.object({ number: z.number(), merged_at: time.nullable(), head: withSha, base: z.object({ ref: z.string() }) }),
);

export async function branchTip(repo: Installation, branch: string): Promise<string | undefined> {
  const call = repo.client.call('GET /git/ref/{ref}', { ref: `heads/${branch}` }, z.object({ object: withSha }));
  // An empty repository answers 409.
  return (await unless([404, 409], call))?.object.sha;
}

/** Undefined if a commit is gone, or the two share no history. */
function compare(repo: Installation, from: string, to: string, paging: { per_page: number; page?: number }) {
  return unless([404], repo.client.call('GET /compare/{range}', { range: `${from}...${to}`, ...paging }, comparison));
}

export async function descends(repo: Installation, { from, to }: { from: string; to: string }): Promise<boolean> {
  return from === to || (await compare(repo, from, to, { per_page: 1 }))?.merge_base_commit.sha === from;
}

export async function mergeBase(repo: Installation, base: string, head: string): Promise<string | undefined> {
  return (await compare(repo, base, head, { per_page: 1 }))?.merge_base_commit.sha;
}

/** Only the newest 250 commits are looked at. */
export async function mergesBetween(
  repo: Installation,
  branch: string,
  from: string | undefined,
  to: string,
): Promise<MergedChange[]> {
  if (from === to) return [];
  const range = from === undefined ? undefined : await firstParents(repo, from, to);
  const commits = range ?? [await repo.client.call('GET /commits/{to}', { to, per_page: 1 }, commit)];
  const pulls = await pullsThatBrought(repo, branch, commits);
  const lastOfEach = commits.filter(({ sha }, index) => {
    const next = commits[index + 1];
    return !next || pulls.get(next.sha)?.number !== pulls.get(sha)?.number;
  });
  const describe = async ({ sha, author, at }: Commit): Promise<MergedChange> => {
    const pull = pulls.get(sha);
    if (!pull) return { commit: sha, author, at };
    return { commit: sha, author, at: pull.mergedAt, pull: { ...pull, mergedBy: await mergerOf(repo, pull.number) } };
  };
  return pMap(lastOfEach, describe, { concurrency: 8 });
}

/** Oldest first. Undefined unless `to` descends from `from`. */
async function firstParents(repo: Installation, from: string, to: string): Promise<Commit[] | undefined> {
  const first = await compare(repo, from, to, { per_page: pageSize });
  if (first?.merge_base_commit.sha !== from) return undefined;
  const inRange = new Map(first.commits.map((commit) => [commit.sha, commit]));
  // A server may give fewer a page than it is asked for.
  const lastPage = Math.ceil(first.total_commits / Math.max(1, first.commits.length));
  for (let page = lastPage; page > Math.max(1, lastPage - maxPages); page--) {
    const more = await compare(repo, from, to, { per_page: pageSize, page });
    for (const commit of more?.commits ?? []) inRange.set(commit.sha, commit);
  }
  const line: Commit[] = [];
  for (let next = inRange.get(to); next && line.length < maxCommits; next = inRange.get(next.parent ?? '')) {
    line.unshift(next);
  }
  return line;
}

async function pullsThatBrought(repo: Installation, branch: string, commits: Commit[]) {
  const pulls = new Map<string, NonNullable<MergedChange['pull']>>();
  const ask = async ({ sha }: Commit) => {
    for (const pull of await repo.client.list('GET /commits/{sha}/pulls', { sha }, associatedPulls)) {
      const { number, merged_at: mergedAt, head, base } = pull;
      if (mergedAt === null || base.ref !== branch) continue;
      const earlier = pulls.get(sha);
      if (!earlier || mergedAt < earlier.mergedAt) pulls.set(sha, { number, head: head.sha, mergedAt });
    }
  };
  await pMap(commits, ask, { concurrency: 8 });
  return pulls;
}

async function mergerOf(repo: Installation, number: number): Promise<string> {
  return (await repo.client.call('GET /pulls/{number}', { number }, z.object({ merged_by: login }))).merged_by;
}
