import * as z from 'zod';
import type { OwnIssue } from '../../ports/forge.ts';
import { isByApp, ownWithMarker } from './authorship.ts';
import type { Installation } from './client.ts';
import { unless } from './errors.ts';
import { appId, clip, ignored, login, marked, time } from './fields.ts';

/** GitHub's answer where issues are turned off, and for a deleted issue. */
const gone = 410;

const issue = z.object({
  number: z.number(),
  state: z.string(),
  title: z.string(),
  body: z.string().nullish(),
  user: login,
  updated_at: time,
  performed_via_github_app: appId,
});
type Issue = z.infer<typeof issue>;

export async function upsertIssue(
  repo: Installation,
  wanted: OwnIssue & { title: string; body: string },
): Promise<number | undefined> {
  const content = { title: clip(wanted.title, 255), body: marked(wanted.marker, wanted.body) };
  const open = await findOpen(repo, wanted);
  if (open?.title === content.title && open.body === content.body) return open.number;
  const save = open
    ? repo.client.call('PATCH /issues/{number}', { number: open.number, ...content }, issue)
    : repo.client.create('POST /issues', content, issue, () => findOpen(repo, wanted));
  return (await unless([gone], save))?.number;
}

export async function closeIssue(repo: Installation, which: OwnIssue): Promise<void> {
  const open = await findOpen(repo, which);
  if (!open) return;
  const values = { number: open.number, state: 'closed', state_reason: 'completed' };
  await unless([gone], repo.client.call('PATCH /issues/{number}', values, ignored));
}

export async function ownIssue(repo: Installation, number: number): Promise<{ updatedAt: string } | undefined> {
  const found = await fetchIssue(repo, number);
  return found && (await isOwn(repo, found)) ? { updatedAt: found.updated_at } : undefined;
}

function fetchIssue(repo: Installation, number: number): Promise<Issue | undefined> {
  return unless([404, gone], repo.client.call('GET /issues/{number}', { number }, issue));
}

function isOwn(repo: Installation, { user, performed_via_github_app: app }: Issue): Promise<boolean> {
  return isByApp(repo, app, user);
}

async function findOpen(repo: Installation, { marker, knownNumber }: OwnIssue): Promise<Issue | undefined> {
  const among = async (issues: Issue[] = []) => {
    const open = issues.filter(({ state }) => state === 'open');
    return (await ownWithMarker(open, marker, (each) => isOwn(repo, each)))[0];
  };
  const known = knownNumber === undefined ? undefined : await fetchIssue(repo, knownNumber);
  return (
    (await among(known && [known])) ??
    among(await unless([gone], repo.client.list('GET /issues', { state: 'open' }, z.array(issue))))
  );
}
