import * as z from 'zod';
import type { PullRequest } from '../../ports/forge.ts';
import type { Installation } from './client.ts';
import { unless } from './errors.ts';
import { login, stacked, time, trunkOf, withId, withSha } from './fields.ts';

function pullOf(repo: Installation) {
  return stacked
    .extend({
      number: z.number(),
      state: z.enum(['open', 'closed']),
      user: login,
      comments: z.number().optional(),
      merged_at: time.nullable(),
      head: z.object({ sha: z.string(), repo: withId.nullable() }),
      base: z.object({ ref: z.string(), repo: z.object({ default_branch: z.string() }) }),
    })
    .transform(
      ({ number, state, user, comments, merged_at, head, base, stack }): PullRequest => ({
        number,
        state: merged_at === null ? state : 'merged',
        head: head.sha,
        baseBranch: trunkOf({ base, stack }),
        targetsDefaultBranch: trunkOf({ base, stack }) === base.repo.default_branch,
        fromFork: head.repo?.id !== repo.id,
        author: user,
        comments,
        mergedAt: merged_at ?? undefined,
      }),
    );
}

export async function pullRequest(repo: Installation, number: number): Promise<PullRequest> {
  return (await repo.client.poll('GET /pulls/{number}', { number }, pullOf(repo))).content;
}

export function openPullRequests(repo: Installation): Promise<PullRequest[]> {
  return repo.client.pollList('GET /pulls', { state: 'open' }, z.array(pullOf(repo)));
}

/** A merge queue keeps a branch for each of its commits, and names it after the commit that it builds on. */
export async function mergeGroups(repo: Installation, branch: string): Promise<{ commit: string; base: string }[]> {
  const prefix = `heads/gh-readonly-queue/${branch}/pr-`;
  const refs = z.array(z.object({ ref: z.string(), object: withSha }));
  // An empty repository answers 409.
  const found = await unless([409], repo.client.poll('GET /git/matching-refs/{prefix}', { prefix }, refs));
  return (found?.content ?? []).flatMap(({ ref, object }) => {
    const base = /^\d+-([\da-f]{40})$/.exec(ref.slice(`refs/${prefix}`.length))?.[1];
    return base ? { commit: object.sha, base } : [];
  });
}
