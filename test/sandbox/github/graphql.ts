import { type Caller, canSee } from './auth.ts';
import type { Reply } from './route.ts';
import { Refusal, type World } from './world.ts';

export const GRAPHQL_PATH = '/api/graphql';

/** Answers the one query that Lockstep makes: when a comment was last edited. */
export function answerGraphql(world: World, caller: Caller, text: string): Reply {
  if (!caller.login) throw new Refusal(401, 'Bad credentials');
  const { query, variables } = JSON.parse(text);
  if (!query.includes('node(id: $id) { ... on IssueComment { lastEditedAt } }'))
    world.violations.push(`The stand-in knows no query ${query}`);
  const comments = world.repos.filter((repo) => canSee(caller, repo)).flatMap(({ comments }) => comments);
  const comment = comments.find(({ id }) => `IC_${id}` === variables.id);
  if (!comment) return { json: { data: { node: null }, errors: [{ type: 'NOT_FOUND' }] } };
  return { json: { data: { node: { lastEditedAt: comment.editedAt ?? null } } } };
}
