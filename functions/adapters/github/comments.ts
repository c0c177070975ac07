import * as z from 'zod';
import { type Comment, CommentRefused, type ListedComment, type OwnComment, type Reaction } from '../../ports/forge.ts';
import { isByApp, ownWithMarker } from './authorship.ts';
import type { Installation } from './client.ts';
import { GitHubError, unless } from './errors.ts';
import { appId, clip, ignored, longTextBytes, marked, time } from './fields.ts';

const comment = z.object({
  id: z.number(),
  node_id: z.string(),
  html_url: z.string(),
  body: z.string().default(''),
  user: z.object({ login: z.string(), type: z.string() }).nullable(),
  created_at: time,
  updated_at: time,
  performed_via_github_app: appId,
});
type RawComment = z.infer<typeof comment>;

export async function upsertComment(
  repo: Installation,
  number: number,
  { marker, body: text, knownId, isNews, create = true }: OwnComment,
): Promise<{ id: number; updatedAt: string } | undefined> {
  const body = marked(marker, text);
  const ours = (all: RawComment[]) =>
    ownWithMarker(all, marker, (each) => isByApp(repo, each.performed_via_github_app, each.user?.login));
  const search = async () => {
    const all = await repo.client.list('GET /issues/{number}/comments', { number }, z.array(comment));
    const [first, ...doubles] = await ours(all);
    // A create whose answer was lost can land after its retry.
    for (const { id } of doubles)
      await unless([404], repo.client.call('DELETE /issues/comments/{id}', { id }, ignored));
    return first;
  };

  const findAndEdit = async () => {
    const known = knownId === undefined ? undefined : await fetchComment(repo, knownId);
    const existing = (await ours(known ? [known] : []))[0] ?? (await search());
    return existing && existing.body !== body ? edit(repo, existing.id, body).catch(explainRefusal) : existing;
  };

  // The known comment may be that of an App which has been replaced since.
  let saved = isNews && knownId ? await unless([403], edit(repo, knownId, body)) : undefined;
  if (!isNews || knownId) saved ??= await findAndEdit();
  if (create)
    saved ??= await repo.client
      .create('POST /issues/{number}/comments', { number, body }, comment, search)
      .catch(explainRefusal);
  return saved && { id: saved.id, updatedAt: saved.updated_at };
}

/** Undefined if the comment has just been deleted. */
function edit(repo: Installation, id: number, body: string): Promise<RawComment | undefined> {
  return unless([404], repo.client.call('PATCH /issues/comments/{id}', { id, body }, comment));
}

function fetchComment(repo: Installation, id: number): Promise<RawComment | undefined> {
  return unless([404], repo.client.call('GET /issues/comments/{id}', { id }, comment));
}

export async function reply(repo: Installation, number: number, body: string): Promise<void> {
  await repo.client
    .call('POST /issues/{number}/comments', { number, body: clip(body, longTextBytes) }, ignored)
    .catch(explainRefusal);
}

/** A conversation that is locked, or that has 2,500 comments, takes no more. */
function explainRefusal(error: unknown): never {
  throw error instanceof GitHubError && [403, 422].includes(error.status ?? 0)
    ? new CommentRefused(error.message)
    : error;
}

export async function readComment(repo: Installation, id: number): Promise<Comment | undefined> {
  const found = await fetchComment(repo, id);
  if (!found?.user) return undefined;
  const { body, user, created_at: createdAt, updated_at: updatedAt } = found;
  const edited = updatedAt !== createdAt && (await wasEdited(repo, found));
  return { id, body, author: user.login, isBot: user.type === 'Bot', createdAt, edited };
}

/** The two times can differ on a comment that nobody edited, and only GraphQL tells the cases apart. */
async function wasEdited(repo: Installation, { node_id: id }: RawComment): Promise<boolean> {
  const query = 'query ($id: ID!) { node(id: $id) { ... on IssueComment { lastEditedAt } } }';
  const answer = z.object({ data: z.object({ node: z.object({ lastEditedAt: time.nullable() }) }) });
  return (
    (await repo.graphql.call('POST /graphql', { query, variables: { id } }, answer)).data.node.lastEditedAt !== null
  );
}

export async function commentsSince(repo: Installation, since: string): Promise<ListedComment[]> {
  const query = { since: since.replace(/\.\d+/, ''), sort: 'updated', direction: 'desc' };
  return (await repo.client.pollList('GET /issues/comments', query, z.array(comment)))
    .map(({ id, body, user, html_url, created_at: createdAt, updated_at: updatedAt }) => {
      const [, kind, number] = /\/(\w+)\/(\d+)#/.exec(html_url) ?? [];
      return {
        id,
        body,
        number: Number(number),
        onIssue: kind !== 'pull',
        author: user?.login ?? 'ghost',
        isBot: user?.type === 'Bot',
        createdAt,
        updatedAt,
      };
    })
    .sort((a, b) => a.id - b.id);
}

export async function react(repo: Installation, commentId: number, content: Reaction): Promise<void> {
  await unless([404], repo.client.call('POST /issues/comments/{commentId}/reactions', { commentId, content }, ignored));
}
