import { expect, onTestFinished } from 'vitest';
import { appNeeds } from '../../../functions/adapters/github/app.ts';
import { RateLimited } from '../../../functions/adapters/github/errors.ts';
import { Registration } from '../../../functions/adapters/github/registration.ts';
import { TransientError } from '../../../functions/model/errors.ts';
import { startFaultProxy } from '../../sandbox/fault-proxy.ts';
import { reset } from '../../sandbox/faults.ts';
import { appOn, test } from './fixtures.ts';

const tipCall = '/git/ref/';

async function proxyFor(github) {
  const proxy = await startFaultProxy({ service: 'github', target: github.apiUrl });
  onTestFinished(() => proxy.stop());
  return proxy;
}

test('a repository is looked up once, and its token is narrowed to it', async ({ github, hosted }) => {
  const proxy = await proxyFor(github);
  const app = appOn(github, { apiUrl: proxy.url });
  const repo = await app.repository(hosted.fullName);
  expect(repo.id).toBe(hosted.id);
  expect(await app.repository(hosted.fullName)).toBe(repo);

  await repo.branchTip('main');
  github.expireTokens();
  hosted.letAppReadTeams();
  await repo.branchTip('main');
  const mints = proxy.calls.filter(({ path }) => path.endsWith('/access_tokens')).map(({ body }) => JSON.parse(body));
  expect(mints).toEqual([
    { permissions: appNeeds.permissions, repositories: [hosted.fullName.split('/')[1]] },
    { permissions: appNeeds.permissions, repository_ids: [hosted.id] },
  ]);
});

test('a repository that takes over the name is not read in its place', async ({ github, hosted, repo }) => {
  await repo.branchTip('main');
  const name = hosted.fullName;
  hosted.rename('example/moved');
  await github.createRepository(name, { 'README.md': 'Another' });
  expect(await repo.branchTip('main')).toBe(hosted.tip());
});

test('the stand-in grants just what the App asks for, so these tests show that it is enough', ({ github }) => {
  expect(github.app).toMatchObject({ events: appNeeds.events });
  expect(github.app.permissions).toEqual(appNeeds.permissions);
});

test("a webhook's installation saves a call, and another's does no harm", async ({ github, hosted, count }) => {
  const repo = await appOn(github).repository(hosted.fullName, hosted.installationId());
  expect([repo.id, count('')]).toEqual([hosted.id, 1]);

  const namesake = await github.createRepository(hosted.fullName.replace('example', 'outsider'), { a: '1' });
  for (const wrong of [namesake.installationId(), 1])
    expect((await appOn(github).repository(hosted.fullName, wrong)).id).toBe(hosted.id);
});

test('a renamed repository resolves by its old name', async ({ github, hosted, repo }) => {
  const name = hosted.fullName;
  hosted.rename('example/renamed');
  const again = await appOn(github).repository(name);
  expect(again.id).toBe(hosted.id);
  expect([await repo.branchTip('main'), await again.branchTip('main')]).toEqual([hosted.tip(), hosted.tip()]);
});

test('a repository without the App says so, until the App is installed', async ({ github, hosted }) => {
  const app = appOn(github);
  await hosted.uninstall();
  await expect(app.repository(hosted.fullName)).rejects.toMatchObject({
    name: 'TransientError',
    message: expect.stringContaining(`not installed on ${hosted.fullName}`),
  });
  await hosted.install();
  expect((await app.repository(hosted.fullName)).id).toBe(hosted.id);
});

test('a hundred calls that meet an expired token share one refresh', async ({ github, hosted, repo, count }) => {
  await repo.branchTip('main');
  github.expireTokens();
  const tips = await Promise.all(Array.from({ length: 100 }, () => repo.branchTip('main')));
  expect(new Set(tips)).toEqual(new Set([hosted.tip()]));
  expect([count('access_tokens'), count(tipCall)]).toEqual([1, 1 + 200]);
});

test('a new token that GitHub does not know yet is kept until it works', async ({ github, hosted, count }) => {
  github.limits.tokenLagMs = 1500;
  const repo = await appOn(github).repository(hosted.fullName);
  expect(await repo.branchTip('main')).toBe(hosted.tip());
  expect(count('access_tokens')).toBe(1);
});

test.for([5, -15])(
  'a clock that is %i minutes fast is not taken for a bad key',
  async (minutes, { github, hosted }) => {
    github.limits.clockBehindMs = minutes * 60_000;
    expect((await appOn(github).repository(hosted.fullName)).id).toBe(hosted.id);
    const credentials = { appId: github.app.id, privateKey: github.app.privateKey };
    expect(await new Registration(github.apiUrl, credentials).describe()).toMatchObject({ id: github.app.id });
  },
);

test('a key that is refused is read again', async ({ github, hosted }) => {
  const keys = [github.createApp('other').privateKey, github.app.privateKey];
  expect((await appOn(github, { key: () => keys.shift() }).repository(hosted.fullName)).id).toBe(hosted.id);
});

test('a key that stays bad fails without being shown', async ({ github, hosted }) => {
  const { privateKey } = github.createApp('wrong');
  await expect(appOn(github, { key: () => privateKey }).repository(hosted.fullName)).rejects.toSatisfy(
    (error) => error instanceof TransientError && error.message.includes('401'),
  );
  await expect(appOn(github, { key: () => 'half a key' }).repository(hosted.fullName)).rejects.toThrow(
    /^The GitHub App's private key cannot be read/,
  );
});

test('a 5xx, a reset and a short rate limit are tried again', async ({ github, hosted }) => {
  const proxy = await proxyFor(github);
  const repo = await appOn(github, { apiUrl: proxy.url }).repository(hosted.fullName);
  proxy.once(({ path }) => path.includes(tipCall), reset('before'));
  github.failNext({ match: tipCall, status: 502 });
  github.failNext({ match: tipCall, retryAfter: 1 });
  expect(await repo.branchTip('main')).toBe(hosted.tip());
  expect(proxy.calls.filter(({ path }) => path.includes(tipCall)).map(({ status }) => status)).toEqual([
    undefined,
    502,
    403,
    200,
  ]);
});

test('a lasting 5xx is an error, and never a missing branch', async ({ github, repo }) => {
  onTestFinished(github.failNext({ match: tipCall, status: 503, times: 100 }));
  await expect(repo.branchTip('main')).rejects.toMatchObject({ status: 503 });
});

test.for([
  [{ retryAfter: 600 }, 600],
  [{ resetIn: 1800 }, 1800],
  [{ status: 403 }, 60],
  [{ status: 429 }, 60],
])('the long rate limit %j says when to come back', async ([failure, seconds], { github, repo }) => {
  github.failNext({ match: tipCall, ...failure });
  const before = Date.now();
  const error = await repo.branchTip('main').catch((thrown) => thrown);
  expect(error).toBeInstanceOf(RateLimited);
  expect(error.retryAt).toBeGreaterThanOrEqual(before + seconds * 1000);
  expect(error.retryAt).toBeLessThanOrEqual(Date.now() + (seconds + 1) * 1000);
});

test.for([{ retryAfter: Number.NaN }, { resetIn: Number.NaN }])(
  'a rate limit whose time is not a number lasts a minute (%o)',
  async (failure, { github, repo }) => {
    github.failNext({ match: tipCall, ...failure });
    const before = Date.now();
    const error = await repo.branchTip('main').catch((thrown) => thrown);
    expect(error).toBeInstanceOf(RateLimited);
    expect(error.retryAt).toBeGreaterThanOrEqual(before + 60_000);
    expect(error.retryAt).toBeLessThanOrEqual(Date.now() + 60_000);
  },
);

test('a missing permission is final', async ({ github, hosted, count }) => {
  const app = github.createApp('blind', { permissions: { metadata: 'read' } });
  await hosted.install(app);
  const repo = await appOn(github, { app }).repository(hosted.fullName);
  await expect(repo.branchTip('main')).rejects.toThrow('403: Resource not accessible');
  expect(count(tipCall)).toBe(1);
});
