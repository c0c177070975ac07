import { test as base, describe, expect } from 'vitest';
import { CommentRefused } from '../../../functions/ports/forge.ts';
import { VirtualClock } from '../../memory/clock.ts';
import { portOf } from '../../memory/forge/port.ts';
import { Repository } from '../../memory/forge/repository.ts';
import { test as onGitHub } from '../github/fixtures.ts';

const inMemory = base.extend({
  hosted: ({ task: _ }, use) => use(new Repository(new VirtualClock(), { 'README.md': 'Shop\n' })),
  repo: ({ hosted }, use) => use(portOf(hosted)),
});
const marker = '<!-- lockstep -->';

describe.each([
  ['GitHub', onGitHub],
  ['memory', inMemory],
])('a repository in %s', (_, test) => {
  test("gives a commit's files by Git's ids", async ({ hosted, repo }) => {
    const commit = await hosted.push({ 'a/b.yaml': 'text\n', link: { symlink: 'a' }, 'README.md': null });
    const id = '8e27be7d6154a1f68ea9160ef0e18691d20560dc';
    const tree = await repo.tree(commit);
    expect(Object.fromEntries(tree)).toEqual({
      'a/b.yaml': { mode: '100644', id, size: 5, commit },
      link: expect.objectContaining({ mode: '120000', size: 1 }),
    });
    expect([await repo.blob(id), (await repo.archive(commit, tree)).get(id)].map(String)).toEqual(['text\n', 'text\n']);
    expect(await repo.tree('f'.repeat(40))).toBeUndefined();
  });

  test('has an empty tree for a commit with no files', async ({ hosted, repo }) => {
    expect(await repo.tree(await hosted.push({ 'README.md': null }))).toEqual(new Map());
  });

  test('knows how commits descend', async ({ hosted, repo }) => {
    const first = hosted.tip();
    const second = await hosted.push({ a: '1' });
    const amended = await hosted.push({ a: '2' }, { force: true });
    expect([await repo.branchTip('main'), await repo.branchTip('other')]).toEqual([amended, undefined]);
    expect(await repo.mergeBase(second, amended)).toBe(first);
    expect(await repo.descends({ from: first, to: second })).toBe(true);
    expect(await repo.descends({ from: second, to: second })).toBe(true);
    expect(await repo.descends({ from: second, to: first })).toBe(false);
    expect(await repo.descends({ from: second, to: amended })).toBe(false);
    expect(await repo.descends({ from: 'f'.repeat(40), to: amended })).toBe(false);
  });

  test('tells merged pull requests from runs of direct pushes', async ({ hosted, repo }) => {
    const from = hosted.tip();
    await hosted.push({ a: '1' });
    const pushed = await hosted.push({ a: '2' });
    const pull = await hosted.openPullRequest({ b: '1' });
    const to = await pull.merge('squash', { as: 'admin' });
    const merged = { commit: to, pull: { number: pull.number, head: pull.head, mergedBy: 'admin' } };
    expect(await repo.mergesBetween('main', from, to)).toMatchObject([{ commit: pushed, author: 'writer' }, merged]);
    expect(await repo.mergesBetween('main', undefined, to)).toMatchObject([merged]);
    expect(await repo.mergesBetween('main', to, to)).toEqual([]);
    expect(await repo.pullRequest(pull.number)).toMatchObject({
      state: 'merged',
      mergedAt: expect.stringMatching(/00Z$/),
    });
  });

  test('lists its open pull requests, and knows who can write', async ({ hosted, repo }) => {
    const [fork, closed] = [
      await hosted.openPullRequest({ a: '1' }, { fork: true }),
      await hosted.openPullRequest({ b: '1' }),
    ];
    await closed.close();
    expect(await repo.openPullRequests()).toEqual([
      {
        number: fork.number,
        head: fork.head,
        state: 'open',
        baseBranch: 'main',
        targetsDefaultBranch: true,
        author: 'outsider',
        fromFork: true,
      },
    ]);
    expect(await repo.pullRequest(closed.number)).toMatchObject({ state: 'closed', fromFork: false });
    const logins = ['admin', 'writer', 'reader', 'outsider', 'renovate[bot]'];
    expect(await Promise.all(logins.map((login) => repo.canWrite(login)))).toEqual([true, true, false, false, false]);
  });

  test("counts each person's latest deciding review", async ({ hosted, repo }) => {
    const pull = await hosted.openPullRequest({ a: '1' });
    const commit = pull.head;
    for (const as of ['admin', 'reader', 'outsider', 'renovate[bot]']) await pull.review('APPROVED', { as });
    await pull.push({ a: '2' });
    await pull.review('COMMENTED', { as: 'admin' });
    await pull.review('CHANGES_REQUESTED', { as: 'reader' });
    await pull.review('DISMISSED', { as: 'outsider' });
    const at = expect.stringMatching(/00Z$/);
    expect(await repo.approvingReviews(pull.number)).toEqual([{ author: 'admin', commit, at }]);
    await pull.review('APPROVED', { as: 'reader' });
    expect(await repo.approvingReviews(pull.number)).toContainEqual({ author: 'reader', commit: pull.head, at });
  });

  test('knows the active members of a team, once it may read teams', async ({ hosted, repo }) => {
    expect(await repo.isInTeam('admin', 'example/platform')).toBeUndefined();
    hosted.letAppReadTeams();
    const members = ['admin', 'writer', 'reader'].map((login) => repo.isInTeam(login, 'example/platform'));
    expect(await Promise.all(members)).toEqual([true, false, false]);
    expect(await repo.isInTeam('admin', 'example/other')).toBe(false);
  });

  test("keeps one comment of Lockstep's, and reads a person's", async ({ hosted, repo }) => {
    const pull = await hosted.openPullRequest({ a: '1' });
    const copy = await pull.say(`${marker}\ncopy`);
    expect(await repo.upsertComment(pull.number, { marker, body: 'none', create: false })).toBeUndefined();
    const { id } = await repo.upsertComment(pull.number, { marker, body: 'one' });
    expect(await repo.upsertComment(pull.number, { marker, body: 'two', knownId: copy.id })).toMatchObject({ id });
    await repo.reply(pull.number, 'Done');
    await repo.react(copy.id, 'eyes');
    expect(pull.comments()).toMatchObject([
      { reactions: [{ content: 'eyes' }] },
      { body: `${marker}\ntwo` },
      { body: 'Done' },
    ]);
    expect(await repo.readComment(copy.id)).toMatchObject({ author: 'writer', isBot: false, edited: false });
    expect(await repo.readComment(id)).toMatchObject({ isBot: true });
    await pull.deleteComment(copy);
    await repo.react(copy.id, 'eyes');
    expect(await repo.readComment(copy.id)).toBeUndefined();
  });

  test('lists new comments, and the commits that a merge queue waits on', async ({ hosted, repo }) => {
    const [base, pull] = [hosted.tip(), await hosted.openPullRequest({ a: '1' })];
    const { id, createdAt } = await pull.say('/lockstep pause');
    await repo.reply(pull.number, 'Paused');
    expect(await repo.commentsSince(createdAt)).toMatchObject([
      { id, number: pull.number, onIssue: false, body: '/lockstep pause', isBot: false },
      { isBot: true },
    ]);
    expect(await repo.commentsSince('2999-01-01T00:00:00.000Z')).toEqual([]);

    const commit = await pull.enqueueForMerge();
    expect(await repo.mergeGroups('main')).toEqual([{ commit, base }]);
    await pull.merge();
    expect(await repo.mergeGroups('main')).toEqual([]);
  });

  test('says that a locked conversation refuses a comment', async ({ hosted, repo }) => {
    const pull = await hosted.openPullRequest({ a: '1' });
    pull.lock();
    await expect(repo.upsertComment(pull.number, { marker, body: 'Plan' })).rejects.toThrow(CommentRefused);
    await expect(repo.reply(pull.number, 'Done')).rejects.toThrow(CommentRefused);
  });

  test('says when auto-merge was enabled', async ({ hosted, repo }) => {
    const from = hosted.tip();
    await (await hosted.openPullRequest({ a: '1' })).merge();
    const pull = await hosted.openPullRequest({ b: '1' });
    pull.enableAutoMerge();
    const merges = await repo.mergesBetween('main', from, await pull.merge());
    expect(merges.map(({ pull }) => pull.decidedAt)).toEqual([undefined, expect.stringMatching(/00Z$/)]);
  });

  test('adds annotations to a check, and replaces its buttons', async ({ hosted, repo }) => {
    const commit = hosted.tip();
    const rerun = { kind: 'commit', commit, rerun: true };
    const start = (name) => repo.startCheck({ name, commit, title: 'Applying', rerun });
    const [first, , second] = [await start('Lockstep'), await start('Other'), await start('Lockstep')];
    const update = { title: 'Held', summary: 'Why', annotations: [{ file: 'a.yaml', line: 3, message: 'Wrong' }] };
    const buttons = [{ label: 'Apply', description: 'Approve it', identifier: 'apply' }];
    for (const _ of [1, 2]) await repo.updateCheck(second, { ...update, conclusion: 'action_required', buttons });
    expect(hosted.checks(commit).find(({ name }) => name === 'Lockstep')).toMatchObject({
      status: 'completed',
      output: { title: 'Held', summary: 'Why' },
      annotations: Array(2).fill({ path: 'a.yaml', start_line: 3 }),
      actions: buttons,
    });
    expect(await repo.checksOn(commit, 'Lockstep')).toEqual([
      { id: second, completed: true, rerun },
      { id: first, completed: false, rerun },
    ]);
  });

  test('finds the deployments of a commit and a cluster, and keeps one open issue for a marker', async ({
    hosted,
    repo,
  }) => {
    const deployment = { commit: hosted.tip(), environment: 'staging' };
    expect(await repo.deploymentsOf(deployment)).toEqual([]);
    const id = await repo.createDeployment(deployment);
    expect(await repo.deploymentsOf(deployment)).toEqual([{ id }]);
    expect(await repo.deploymentsOf({ ...deployment, environment: 'production' })).toEqual([]);
    await repo.setDeploymentStatus(id, { state: 'success', description: 'Done' });
    expect(hosted.deployments()).toMatchObject([{ sha: deployment.commit, statuses: [{ state: 'success' }] }]);

    for (const body of ['one', 'two']) await repo.upsertIssue({ marker, title: 'Drift', body });
    await repo.closeIssue({ marker });
    const number = await repo.upsertIssue({ marker, title: 'Drift', body: 'three' });
    expect(hosted.issues()).toMatchObject([
      { state: 'closed', body: `${marker}\ntwo` },
      { state: 'open', number },
    ]);
    const { createdAt } = await hosted.issue(number).say('Why?');
    expect(await repo.ownIssue(number)).toEqual({ updatedAt: new Date(createdAt).toISOString() });
    expect(await repo.ownIssue(99)).toBeUndefined();
  });
});
