import pMap from 'p-map';
import * as z from 'zod';
import type { MergedChange } from '../../ports/forge.ts';
import type { Installation } from './client.ts';
import { unless } from './errors.ts';
import { stacked, time, trunkOf, withSha } from './fields.ts';
import { type Commit, firstParents, listCommits } from './history.ts';
import { howMerged } from './merges.ts';

const maxCommits = 250;

const associatedPulls = z.array(stacked.extend({ number: z.number(), merged_at: time.nullable(), head: withSha }));

export async function branchTip(
  repo: Installation,
  branch: string,
  expected?: { tip: string; maxAgeMs: number },
): Promise<string | undefined> {
  const call = repo.client.poll(
    'GET /git/ref/{ref}',
    { ref: `heads/${branch}` },
    z.object({ object: withSha }),
    ({ object }, ageMs) => object.sha === expected?.tip && ageMs < expected.maxAgeMs,
  );
  // An empty repository answers 409.
  return (await unless([404, 409], call))?.content.object.sha;
}

/** Only the newest 250 commits are looked at. Any before them count as one direct push. */
export async function mergesBetween(
  repo: Installation,
  branch: string,
  from: string | undefined,
  to: string,
): Promise<MergedChange[]> {
  if (from === to) return [];
  const range = from === undefined ? undefined : await firstParents(repo, from, to);
  const commits = range?.slice(0, maxCommits).reverse() ?? (await listCommits(repo, to, { per_page: 1 }));
  const pulls = await pullsThatBrought(repo, branch, commits);
  const lastOfEach = commits.filter(({ sha }, index) => {
    const next = commits[index + 1];
    return !next || pulls.get(next.sha)?.number !== pulls.get(sha)?.number;
  });
  const describe = async ({ sha, author, at }: Commit): Promise<MergedChange> => {
    const pull = pulls.get(sha);
    if (!pull) return { commit: sha, author, at };
    return { commit: sha, author, at: pull.mergedAt, pull: { ...pull, ...(await howMerged(repo, pull)) } };
  };
  return pMap([...(range?.slice(maxCommits, maxCommits + 1) ?? []), ...lastOfEach], describe, { concurrency: 8 });
}

async function pullsThatBrought(repo: Installation, branch: string, commits: Commit[]) {
  const pulls = new Map<string, NonNullable<MergedChange['pull']>>();
  const ask = async ({ sha }: Commit) => {
    for (const pull of await repo.client.list('GET /commits/{sha}/pulls', { sha }, associatedPulls)) {
      const { number, merged_at: mergedAt, head } = pull;
      if (mergedAt === null || trunkOf(pull) !== branch) continue;
      const earlier = pulls.get(sha);
      if (!earlier || mergedAt < earlier.mergedAt) pulls.set(sha, { number, head: head.sha, mergedAt });
    }
  };
  await pMap(commits, ask, { concurrency: 8 });
  return pulls;
}
