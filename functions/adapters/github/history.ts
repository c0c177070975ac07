import * as z from 'zod';
import type { Installation } from './client.ts';
import { pageSize } from './client.ts';
import { GitHubError, isServerFailure, unless } from './errors.ts';
import { time, withSha } from './fields.ts';

const maxComparedPages = 10;
const maxListedPages = 100;
const comparedBeforeListing = 3;

const commit = z
  .object({
    sha: z.string(),
    parents: z.array(withSha),
    author: z.object({ login: z.string().optional() }).nullable(),
    commit: z.object({ author: z.object({ name: z.string() }), committer: z.object({ date: time }) }),
  })
  .transform(({ sha, parents, author, commit }) => ({
    sha,
    parents: parents.map(({ sha }) => sha),
    author: author?.login ?? commit.author.name,
    at: commit.committer.date,
  }));
export type Commit = z.infer<typeof commit>;
type Commits = Map<string, Commit>;

const comparison = z.object({ merge_base_commit: withSha, total_commits: z.number(), commits: z.array(commit) });

/** Undefined if a commit is gone, or the two share no history. */
export async function mergeBase(repo: Installation, base: string, head: string): Promise<string | undefined> {
  const key = `${base}...${head}`;
  const found =
    repo.mergeBases.get(key) ??
    (await compare(repo, base, head, { per_page: 1 }).then(
      (found) => found?.merge_base_commit.sha,
      async (error) => (await walkIfTooLarge(error, repo, base, head))?.mergeBase,
    ));
  repo.mergeBases.set(key, found);
  return found;
}

export async function descends(repo: Installation, { from, to }: { from: string; to: string }): Promise<boolean> {
  return from === to || (await isListedBefore(repo, from, to)) || (await mergeBase(repo, from, to)) === from;
}

/**
 * After a wide merge, each stack asks whether the tip descends from the commit that it last applied. A page of the tip's
 * history then answers for a hundred commits. False only means that `from` was not found.
 */
async function isListedBefore(repo: Installation, from: string, to: string): Promise<boolean> {
  if (repo.mergeBases.has(`${from}...${to}`)) return false;
  const history = repo.histories.get(to) ?? { questions: 0, pages: 0, commits: new Set<string>() };
  repo.histories.set(to, history);
  if (++history.questions <= comparedBeforeListing) return false;
  while (!history.commits.has(from) && history.pages < Math.min(maxListedPages, 2 * history.questions)) {
    const page = (await unless([404, 422], listCommits(repo, to, { per_page: pageSize, page: ++history.pages }))) ?? [];
    for (const { sha } of page) history.commits.add(sha);
    if (page.length === 0) history.pages = maxListedPages;
  }
  return history.commits.has(from);
}

/** The commits from `to` back along first parents, newest first, up to `from` or a limit. Undefined unless `to` descends from `from`. */
export async function firstParents(repo: Installation, from: string, to: string): Promise<Commit[] | undefined> {
  const range = await compareInPages(repo, from, to).catch((error) => walkIfTooLarge(error, repo, from, to));
  if (range?.mergeBase !== from) return undefined;
  repo.mergeBases.set(`${from}...${to}`, from);
  const line: Commit[] = [];
  for (let next = range.ahead.get(to); next; next = range.ahead.get(next.parents[0] ?? '')) line.push(next);
  return line;
}

/** Newest first. Unlike a call for one commit, this makes no diff, and so works for a commit of any size. */
export function listCommits(repo: Installation, sha: string, paging: { per_page: number; page?: number }) {
  return repo.client.call('GET /commits', { sha, ...paging }, z.array(commit));
}

function compare(repo: Installation, from: string, to: string, paging: { per_page: number; page?: number }) {
  const values = { range: `${from}...${to}`, ...paging };
  return unless([404], repo.client.callOnce('GET /compare/{range}', values, comparison));
}

async function compareInPages(repo: Installation, from: string, to: string) {
  const first = await compare(repo, from, to, { per_page: pageSize });
  if (first?.merge_base_commit.sha !== from) return undefined;
  const ahead: Commits = new Map(first.commits.map((commit) => [commit.sha, commit]));
  // A server may give fewer a page than it is asked for.
  const lastPage = Math.ceil(first.total_commits / Math.max(1, first.commits.length));
  for (let page = lastPage; page > Math.max(1, lastPage - maxComparedPages); page--) {
    const more = await compare(repo, from, to, { per_page: pageSize, page });
    for (const commit of more?.commits ?? []) ahead.set(commit.sha, commit);
  }
  return { mergeBase: from, ahead };
}

/** A comparison holds a diff, and fails if that is too large. This then lists both histories until they meet. */
async function walkIfTooLarge(error: unknown, repo: Installation, base: string, head: string) {
  if (!isServerFailure(error) && !(error instanceof GitHubError && error.status === 422)) throw error;
  const known: Commits = new Map();
  for (let page = 1; page <= maxListedPages; page++) {
    const list = (sha: string) => unless([404, 422], listCommits(repo, sha, { per_page: pageSize, page }));
    const [ofBase, ofHead] = await Promise.all([list(base), list(head)]);
    if (!ofBase || !ofHead) return undefined;
    for (const commit of [...ofBase, ...ofHead]) known.set(commit.sha, commit);

    const [inBase, inHead] = [ancestors(known, [base]), ancestors(known, [head])];
    const isCommon = (sha: string) => inBase.has(sha) && inHead.has(sha);
    if ([...inBase, ...inHead].some((sha) => !known.has(sha) && !isCommon(sha))) continue;
    const common = [...inHead].filter(isCommon);
    const older = ancestors(
      known,
      common.flatMap((sha) => known.get(sha)?.parents ?? []),
    );
    const ahead: Commits = new Map([...known].filter(([sha]) => !inBase.has(sha)));
    return { mergeBase: common.find((sha) => !older.has(sha)), ahead };
  }
  throw error;
}

/** The commits themselves, and all that the known commits show to come before them. */
function ancestors(known: Commits, starts: string[]): Set<string> {
  const found = new Set(starts);
  for (const sha of found) for (const parent of known.get(sha)?.parents ?? []) found.add(parent);
  return found;
}
