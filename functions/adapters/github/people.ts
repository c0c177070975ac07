import * as z from 'zod';
import type { ApprovingReview } from '../../ports/forge.ts';
import type { Installation } from './client.ts';
import { NotPermitted, unless } from './errors.ts';
import { time } from './fields.ts';

const review = z.object({
  user: z.object({ login: z.string(), type: z.string() }).nullable(),
  state: z.string(),
  commit_id: z.string().nullable(),
  submitted_at: time.nullish(),
});
const decidingStates = ['APPROVED', 'CHANGES_REQUESTED', 'DISMISSED'];

export async function canWrite(repo: Installation, login: string): Promise<boolean> {
  const access = z.object({ permission: z.string() });
  const found = await unless([404], repo.client.call('GET /collaborators/{login}/permission', { login }, access));
  return found?.permission === 'admin' || found?.permission === 'write';
}

export async function approvingReviews(repo: Installation, number: number): Promise<ApprovingReview[]> {
  const reviews = await repo.client.pollList('GET /pulls/{number}/reviews', { number }, z.array(review));
  const deciding = reviews.filter(({ user, state }) => user?.type === 'User' && decidingStates.includes(state));
  // GitHub lists reviews oldest first, so the map keeps each person's latest.
  const latest = new Map(deciding.map((each) => [each.user?.login, each]));
  return [...latest.values()].flatMap(({ user, state, commit_id: commit, submitted_at: at }) =>
    user && state === 'APPROVED' && commit && at ? [{ author: user.login, commit, at }] : [],
  );
}

export async function isInTeam(repo: Installation, login: string, team: string): Promise<boolean | undefined> {
  const [org, slug] = team.split('/');
  const route = 'GET /orgs/{org}/teams/{slug}/memberships/{login}';
  try {
    const found = await unless([404], repo.teams.poll(route, { org, slug, login }, z.object({ state: z.string() })));
    return found?.content.state === 'active';
  } catch (error) {
    if (error instanceof NotPermitted) return undefined;
    throw error;
  }
}
