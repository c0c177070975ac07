import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { request } from '@octokit/request';
import { proxiedFetch } from '../../functions/adapters/network/fetch.ts';
import type { RepositoryConfig } from '../../functions/config/operator.ts';
import { InputError } from '../../functions/model/errors.ts';
import type { Undo } from './cluster.ts';
import { run, until } from './programs.ts';

interface Options extends RepositoryConfig {
  remote: string;
  apiUrl: string;
  token: string;
}

const author = ['-c', 'user.name=Lockstep smoke test', '-c', 'user.email=smoke@example.com'];

export type ScratchRepository = Awaited<ReturnType<typeof scratchRepository>>;

/** Acts as the person who runs the test, in a clone of its own. */
export async function scratchRepository({ name, branch: base, remote, apiUrl, token }: Options, undo: Undo) {
  const folder = await mkdtemp(join(tmpdir(), 'lockstep-smoke-'));
  undo(() => rm(folder, { recursive: true, force: true }));
  const git = (...args: string[]) => run('git', [...author, ...args], folder);
  await git('clone', `--branch=${base}`, '--', remote, '.');

  const [owner = '', repo = ''] = name.split('/');
  const github = request.defaults({
    baseUrl: apiUrl.replace(/\/$/, ''),
    headers: { authorization: `Bearer ${token}` },
    request: { fetch: proxiedFetch },
  });

  async function openPullRequest(head: string, files: Record<string, string>) {
    await git('fetch', 'origin', base);
    await git('checkout', '-b', head, 'FETCH_HEAD');
    for (const [path, text] of Object.entries(files)) {
      await mkdir(dirname(join(folder, path)), { recursive: true });
      await writeFile(join(folder, path), text);
    }
    await git('add', '--all');
    await git('commit', '--message', head);
    await git('push', 'origin', head);
    const { data } = await github('POST /repos/{owner}/{repo}/pulls', { owner, repo, base, head, title: head });

    async function commentSays(text: string): Promise<boolean> {
      const issue = { owner, repo, issue_number: data.number };
      const comments = await github('GET /repos/{owner}/{repo}/issues/{issue_number}/comments', issue);
      return comments.data.some(({ body }) => body?.includes(text));
    }
    return {
      url: data.html_url,
      untilCommentSays: (text: string) =>
        until(`a comment on ${data.html_url} says "${text}"`, () => commentSays(text)),
      merge: () =>
        github('PUT /repos/{owner}/{repo}/pulls/{pull_number}/merge', { owner, repo, pull_number: data.number }),
    };
  }

  /** Refuses a repository whose file holds anything else, since the test would replace it. */
  async function requireSameOrMissing(path: string, text: string): Promise<void> {
    if (!(await git('ls-files', '--', path)) || (await git('show', `HEAD:${path}`)) === text.trim()) return;
    throw new InputError(`${name} has a ${path} of its own. Use a scratch repository that has none.`);
  }

  return { openPullRequest, requireSameOrMissing };
}
