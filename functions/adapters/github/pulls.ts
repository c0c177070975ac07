import * as z from 'zod';
import type { PullRequest } from '../../ports/forge.ts';
import type { Installation } from './client.ts';
import { login, time, withId } from './fields.ts';

function pullOf(repo: Installation) {
  return z
    .object({
      number: z.number(),
      state: z.enum(['open', 'closed']),
      user: login,
      merged_at: time.nullable(),
      head: z.object({ sha: z.string(), repo: withId.nullable() }),
      base: z.object({ ref: z.string() }),
    })
    .transform(
      ({ number, state, user, merged_at, head, base }): PullRequest => ({
        number,
        state: merged_at === null ? state : 'merged',
        head: head.sha,
        baseBranch: base.ref,
        fromFork: head.repo?.id !== repo.id,
        author: user,
        mergedAt: merged_at ?? undefined,
      }),
    );
}

export function pullRequest(repo: Installation, number: number): Promise<PullRequest> {
  return repo.client.call('GET /pulls/{number}', { number }, pullOf(repo));
}

export function openPullRequests(repo: Installation, branch: string): Promise<PullRequest[]> {
  return repo.client.list('GET /pulls', { state: 'open', base: branch }, z.array(pullOf(repo)));
}
