import { expect } from 'vitest';
import { test } from './fixtures.ts';
import { git } from './git.ts';

test('a branch is found by its exact name', async ({ hosted, repo }) => {
  const tip = await hosted.push({ a: 'a' }, { branch: 'release/1#é' });
  expect(await repo.branchTip('release/1#é')).toBe(tip);
  expect(await repo.branchTip('release')).toBeUndefined();
});

test('each merged pull request and each run of direct pushes is one merge', async ({ hosted, repo }) => {
  const from = hosted.tip();
  const expected = [];
  for (const method of ['merge', 'squash', 'rebase']) {
    const pull = await hosted.openPullRequest({ [method]: '1' }, { from });
    const head = await pull.push({ [method]: '2' });
    const commit = await pull.merge(method, { as: 'admin' });
    expected.push({ commit, pull: { number: pull.number, head, mergedBy: 'admin', mergedAt: expect.any(String) } });
    await hosted.push({ direct: `after ${method}` });
    expected.push({ commit: await hosted.push({ direct: `after ${method}, again` }) });
  }
  const merges = await repo.mergesBetween('main', from, hosted.tip());
  expect(merges.map(({ commit, pull }) => ({ commit, pull }))).toEqual(expected);
  expect(merges.at(-1).author).toBe('writer');
  expect(await repo.mergesBetween('main', hosted.tip(), hosted.tip())).toEqual([]);
});

test('with no start, or after a force-push, only the tip counts', async ({ hosted, repo }) => {
  const root = hosted.tip();
  const dropped = await hosted.push({ a: '1' });
  await hosted.forcePush(root);
  await (await hosted.openPullRequest({ b: '1' })).merge();
  const to = await (await hosted.openPullRequest({ c: '1' })).merge();
  for (const from of [undefined, dropped, 'f'.repeat(40)]) {
    expect(await repo.mergesBetween('main', from, to)).toMatchObject([{ commit: to, pull: { number: 2 } }]);
  }
});

test.for([422, 500])(
  'commits whose diff fails with %i are followed all the same',
  async (status, { github, hosted, repo }) => {
    const root = hosted.tip();
    const early = await hosted.openPullRequest({ early: '1' });
    await hosted.push({ a: '1' });
    const from = await hosted.push({ a: '2' });
    const aside = await hosted.push({ aside: '1' }, { branch: 'aside' });
    const merged = await early.merge();
    const to = await hosted.push({ b: '1' });

    Object.assign(github.limits, { diffFiles: 0, diffStatus: status, pageSize: 2 });
    expect(await repo.mergesBetween('main', from, to)).toMatchObject([{ commit: merged, pull: {} }, { commit: to }]);
    expect(await repo.mergesBetween('main', aside, to)).toMatchObject([{ commit: to }]);
    expect([await repo.mergeBase(to, aside), await repo.mergeBase(aside, early.head)]).toEqual([from, root]);
    expect([await repo.descends({ from: root, to }), await repo.descends({ from: aside, to })]).toEqual([true, false]);
  },
);

test('a huge range costs a bounded number of calls, and keeps its newest merges', async ({ hosted, repo, count }) => {
  const from = hosted.tip();
  const commit = 'commit refs/imported\ncommitter writer <writer@example.com> 1000000000 +0000\ndata 0\n';
  git(hosted, ['fast-import', '--quiet'], `${commit}from ${from}\n${commit.repeat(1500)}`);
  const imported = await hosted.forcePush(git(hosted, ['rev-parse', 'refs/imported']));
  const to = await (await hosted.openPullRequest({ a: '1' })).merge();
  expect((await repo.mergesBetween('main', from, to)).map(({ commit }) => commit)).toEqual([
    expect.any(String),
    imported,
    to,
  ]);
  expect(count('GET /repos')).toBeLessThan(270);
});

test('a pull request says where it stands and whether it is from a fork', async ({ github, hosted, repo }) => {
  await hosted.push({}, { branch: 'next' });
  const open = (options) => hosted.openPullRequest({ a: '1' }, options);
  const [own, fork, orphan] = [await open(), await open({ fork: true }), await open({ fork: true })];
  const [closed, merged] = [await open(), await hosted.openPullRequest({ b: '1' })];
  const other = await open({ base: 'next' });
  orphan.deleteFork();
  await closed.close();
  await merged.merge();

  github.limits.pageSize = 2;
  const common = { state: 'open', baseBranch: 'main', targetsDefaultBranch: true };
  expect((await repo.openPullRequests()).sort((a, b) => a.number - b.number)).toEqual([
    { ...common, number: own.number, head: own.head, author: 'writer', fromFork: false },
    { ...common, number: fork.number, head: fork.head, author: 'outsider', fromFork: true },
    { ...common, number: orphan.number, head: orphan.head, author: 'outsider', fromFork: true },
    expect.objectContaining({ number: other.number, baseBranch: 'next', targetsDefaultBranch: false }),
  ]);
  expect(await repo.pullRequest(closed.number)).toMatchObject({ state: 'closed', mergedAt: undefined });
  expect(await repo.pullRequest(merged.number)).toMatchObject({ state: 'merged', mergedAt: expect.any(String) });
});

test('many questions about one tip are answered from its history', async ({ hosted, repo, count }) => {
  const first = hosted.tip();
  const dropped = await hosted.push({ a: '1' }, { branch: 'other' });
  const commit = 'commit refs/imported\ncommitter writer <writer@example.com> 1000000000 +0000\ndata 0\n';
  git(hosted, ['fast-import', '--quiet'], `${commit}from ${first}\n${commit.repeat(150)}`);
  const [to, ...earlier] = git(hosted, ['rev-list', 'refs/imported']).split('\n');
  for (const from of earlier) expect(await repo.descends({ from, to })).toBe(true);
  expect(count('GET /repos')).toBe(3 + 2);
  expect(await repo.descends({ from: dropped, to })).toBe(false);
});
