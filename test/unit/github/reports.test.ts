import { describe, expect, onTestFinished, vi } from 'vitest';
import { appOn, test as base } from './fixtures.ts';

const marker = '<!-- lockstep -->';
const tooLong = '→'.repeat(100_000);

const test = base.extend({
  pull: async ({ hosted }, use) => use(await hosted.openPullRequest({ a: '1' })),
  /** The same repository, as another App sees it. */
  rival: async ({ github, hosted }, use) => {
    const app = github.createApp(`rival-${hosted.id}`);
    await hosted.install(app);
    await use(await appOn(github, { app }).repository(hosted.fullName));
  },
});

const rerunOf = (commit) => ({ kind: 'commit', commit, rerun: true });
const bodies = (pull) => pull.comments().map(({ body }) => body);

describe('the comment', () => {
  test('is edited in place on any page, and a copy of it is not ours', async ({ github, repo, rival, pull }) => {
    github.limits.pageSize = 2;
    const copy = await pull.say(`${marker}\ncopy`);
    await rival.upsertComment(pull.number, { marker, body: 'rival' });
    await repo.reply(pull.number, `Unknown stack ${marker}`);
    const others = bodies(pull);

    const { id } = await repo.upsertComment(pull.number, { marker, body: 'one' });
    const edited = await repo.upsertComment(pull.number, { marker, body: `${marker}\ntwo`, knownId: copy.id });
    expect(bodies(pull)).toEqual([...others, `${marker}\ntwo`]);
    expect(edited).toEqual({ id, updatedAt: new Date(pull.comments().at(-1).updatedAt).toISOString() });
  });

  test('costs one read when it is known and unchanged', async ({ repo, pull, count }) => {
    const saved = await repo.upsertComment(pull.number, { marker, body: 'one' });
    const before = count('/comments');
    expect(await repo.upsertComment(pull.number, { marker, body: 'one', knownId: saved.id })).toEqual(saved);
    expect(count('/comments')).toBe(before + 1);
  });

  test('comes back after it was deleted, unless it is only to be edited', async ({ repo, pull }) => {
    const { id } = await repo.upsertComment(pull.number, { marker, body: 'one' });
    await pull.deleteComment({ id });
    expect(await repo.upsertComment(pull.number, { marker, body: 'two', knownId: id, create: false })).toBeUndefined();
    expect(bodies(pull)).toEqual([]);
    await repo.upsertComment(pull.number, { marker, body: 'three', knownId: id });
    expect(bodies(pull)).toEqual([`${marker}\nthree`]);
  });

  test('that was doubled becomes one again', async ({ repo, pull }) => {
    for (const text of ['one', 'two']) await repo.reply(pull.number, `${marker}\n${text}`);
    await repo.upsertComment(pull.number, { marker, body: 'three' });
    expect(bodies(pull)).toEqual([`${marker}\nthree`]);
  });

  test('is cut between characters when it is too long', async ({ repo, pull }) => {
    await repo.upsertComment(pull.number, { marker, body: tooLong });
    expect(bodies(pull)[0]).toMatch(/^<!-- lockstep -->\n→{21000,}…$/);
  });
});

test("a person's comment is read as it is now, and gets a receipt", async ({ repo, pull }) => {
  const { id } = await pull.say('/lockstep plan');
  expect(await repo.readComment(id)).toMatchObject({ author: 'writer', isBot: false, edited: false });
  await repo.react(id, 'eyes');
  expect(pull.comments()[0].reactions).toMatchObject([{ content: 'eyes' }]);

  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 2000 });
  onTestFinished(() => void vi.useRealTimers());
  await pull.editComment({ id }, '/lockstep apply');
  expect(await repo.readComment(id)).toMatchObject({ body: '/lockstep apply', edited: true });

  await pull.deleteComment({ id });
  await repo.react(id, 'confused');
  expect(await repo.readComment(id)).toBeUndefined();
  await repo.reply(pull.number, 'Done');
  expect(await repo.readComment(pull.comments()[0].id)).toMatchObject({ isBot: true });
});

test.for([true, false])(
  'a failed create happens once (it had landed: %s)',
  async (afterActing, { github, hosted, repo, pull }) => {
    for (const path of ['comments', 'check-runs', 'deployments', 'issues']) {
      github.failNext({ match: new RegExp(`^POST .*/${path}$`), afterActing });
    }
    const commit = hosted.tip();
    const comment = await repo.upsertComment(pull.number, { marker, body: 'one' });
    const check = await repo.startCheck({ name: 'Lockstep', commit, rerun: rerunOf(commit), title: 'Applying' });
    const deployment = await repo.createDeployment({ commit, environment: 'staging' });
    const issue = await repo.upsertIssue({ marker, title: 'Drift', body: 'one' });
    expect(pull.comments()).toMatchObject([{ id: comment.id }]);
    expect(hosted.checks(commit, { all: true })).toMatchObject([{ id: check }]);
    expect(hosted.deployments()).toMatchObject([{ id: deployment }]);
    expect(hosted.issues()).toMatchObject([{ number: issue }]);
  },
);

describe('a check', () => {
  const start = (repo, commit, name = 'Lockstep') =>
    repo.startCheck({ name, commit, rerun: rerunOf(commit), title: 'Applying' });

  test("goes from in progress to a conclusion, within GitHub's limits", async ({ hosted, repo }) => {
    const id = await start(repo, hosted.tip());
    await repo.updateCheck(id, { title: 'Waiting', summary: 'For health' });
    expect(await repo.checksOn(hosted.tip(), 'Lockstep')).toEqual([
      { id, rerun: rerunOf(hosted.tip()), completed: false },
    ]);

    await repo.updateCheck(id, {
      conclusion: 'action_required',
      title: tooLong,
      summary: tooLong,
      text: tooLong,
      annotations: Array.from({ length: 230 }, (_, line) =>
        line ? { file: 'web.yaml', line: line + 1, message: 'Wrong' } : { file: 'web.yaml', message: tooLong },
      ),
      buttons: [{ label: tooLong, description: tooLong, identifier: 'release' }],
    });
    const [shown] = hosted.checks();
    expect(shown).toMatchObject({ conclusion: 'action_required', actions: [{ identifier: 'release' }] });
    expect(shown.annotations.map(({ start_line }) => start_line)).toEqual(Array.from({ length: 200 }, (_, i) => i + 1));
    expect(await repo.checksOn(hosted.tip(), 'Lockstep')).toMatchObject([{ completed: true }]);

    await repo.updateCheck(id, { conclusion: 'success', title: 'Applied', summary: 'All of it' });
    expect(hosted.checks()).toMatchObject([{ conclusion: 'success', actions: [], output: { text: '' } }]);
  });

  test('is ours by App and name, newest first', async ({ github, hosted, repo, rival }) => {
    github.limits.pageSize = 2;
    const commit = hosted.tip();
    const ours = [await start(repo, commit), await start(repo, commit), await start(repo, commit)];
    await start(repo, commit, 'Lockstep (staging)');
    await start(rival, commit);
    expect((await repo.checksOn(commit, 'Lockstep')).map(({ id }) => id)).toEqual(ours.reverse());
  });
});

test('a deployment is created whatever the checks say, and only our own are found', async ({ hosted, repo, rival }) => {
  const commit = hosted.tip();
  await hosted.push({ a: 'newer' });
  await repo.startCheck({ name: 'Lockstep', commit, rerun: rerunOf(commit), title: 'Applying' });
  await rival.createDeployment({ commit, environment: 'staging' });
  const id = await repo.createDeployment({ commit, environment: 'staging' });
  await repo.createDeployment({ commit, environment: 'production' });
  expect(await repo.deploymentsOf({ commit, environment: 'staging' })).toEqual([{ id }]);
  await repo.setDeploymentStatus(id, { state: 'failure', description: tooLong });
  expect(hosted.deployments()).toMatchObject([
    { statuses: [] },
    { id, sha: commit, environment: 'staging', statuses: [{ state: 'failure' }] },
    { environment: 'production' },
  ]);
});

describe('the issue', () => {
  test('is edited while it is open, and a new one follows a closed one', async ({ hosted, repo, count }) => {
    const copy = hosted.openIssue('Copy', { body: marker });
    const number = await repo.upsertIssue({ marker, title: 'Drift', body: 'one', knownNumber: copy.number });
    await repo.upsertIssue({ marker, title: 'Drift', body: 'two' });
    await repo.upsertIssue({ marker, title: 'Drift', body: 'two', knownNumber: number });
    expect(count('PATCH')).toBe(1);
    expect(await repo.ownIssue(copy.number)).toBeUndefined();
    await repo.closeIssue({ marker });
    await repo.closeIssue({ marker, knownNumber: number });
    await repo.upsertIssue({ marker, title: 'Drift', body: 'three', knownNumber: number });
    expect(hosted.issues()).toMatchObject([
      { state: 'open', body: marker },
      { state: 'closed', body: `${marker}\ntwo` },
      { state: 'open', body: `${marker}\nthree` },
    ]);
  });

  test('is left out where issues are turned off', async ({ hosted, repo }) => {
    hosted.turnOffIssues();
    expect(await repo.upsertIssue({ marker, title: 'Drift', body: 'one', knownNumber: 1 })).toBeUndefined();
    await expect(repo.closeIssue({ marker, knownNumber: 1 })).resolves.toBeUndefined();
  });
});

test("a check links to its pull request or commit, and not to the App's homepage", async ({ github, hosted, repo }) => {
  const commit = hosted.tip();
  for (const rerun of [
    { kind: 'pull', number: 7 },
    { kind: 'commit', commit },
  ])
    await repo.startCheck({ name: rerun.kind, commit, title: 'Planning', rerun });
  const page = `${github.webUrl}/${hosted.fullName}`;
  expect(hosted.checks().map(({ details_url }) => details_url)).toEqual([`${page}/pull/7`, `${page}/commit/${commit}`]);
});

test("a success leaves another tool's deployment to the same environment active", async ({ github, hosted, repo }) => {
  const other = github.createApp('other-deployer');
  await hosted.install(other);
  for (const tool of [await appOn(github, { app: other }).repository(hosted.fullName), repo]) {
    const id = await tool.createDeployment({ commit: hosted.tip(), environment: 'staging' });
    await tool.setDeploymentStatus(id, { state: 'success', description: 'Done' });
  }
  expect(hosted.deployments().map(({ statuses }) => statuses.at(-1).state)).toEqual(['success', 'success']);
});
