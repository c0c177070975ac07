import { expect } from 'vitest';
import { configMap, secret, stacksFile, yaml } from '../../sandbox/manifests.ts';
import { everyStoredVersion } from '../../sandbox/stored.ts';
import { checkOn, commentOn } from '../../sandbox/team.ts';
import { test } from './fixtures.ts';

// Every planted value starts so. Its length is a multiple of three, so their base64 has one start too.
const mark = 'hunter-planted-';

test('a planted secret is in no comment, check, issue, log or stored object', async ({
  repo,
  cluster,
  aws,
  lockstep,
  team,
}) => {
  const entries = (fields, ...more) => ({
    'lockstep.yaml': stacksFile(cluster.namespace, { name: 'shop', sensitive: [{ fields }] }, ...more),
  });
  const link = (data) => yaml(configMap('link', { dsn: `${mark}dsn`, ...data }));
  const login = (password, more = {}) => ({
    'shop/login.yaml': yaml({
      ...secret('login', { password: mark + password }),
      data: { pin: btoa(`${mark}pin`) },
      ...more,
    }),
  });
  const told = [];
  const hear = (pull) => told.push(pull.comments(), pull.checks({ all: true }), repo.checks(repo.tip(), { all: true }));
  async function propose(files) {
    const pull = await team.open(files);
    hear(pull);
    return pull;
  }
  async function merge(pull) {
    await team.merge(pull);
    hear(pull);
  }

  await merge(await propose({ ...entries(['data.dsn']), ...login('one'), 'shop/link.yaml': link({}) }));

  // The base names one path and the head another, and both count.
  const swapped = await propose({
    ...entries(['data.token']),
    ...login('two'),
    'shop/link.yaml': link({ dsn: `${mark}dsn-two`, token: `${mark}token`, plain: 'readable' }),
  });
  expect(commentOn(swapped)).toMatch(/password: \(sensitive\)/);
  expect(commentOn(swapped)).not.toContain('pin:');
  expect(commentOn(swapped)).toContain('readable');
  await team.settled(swapped.close());

  // Another stack takes the object, or only claims it too.
  const exposing = { ...entries(['data.dsn'], 'other'), 'other/link.yaml': link({ dsn: 'guess' }) };
  await team.settled((await propose({ ...exposing, 'shop/link.yaml': null })).close());
  await team.settled((await propose(exposing)).close());

  const rejected = await propose({
    ...login('three', { type: 'kubernetes.io/dockerconfigjson' }),
    'shop/typo.yaml': `apiVersion: v1\nkind: Secret\nmetadata: {name: typo}\nstringData:\n  key: "${mark}typo\n`,
  });
  expect(checkOn(rejected).conclusion).toBe('failure');
  await team.settled(rejected.close());

  await team.editByHand('link', { dsn: `${mark}by-hand` });
  await lockstep.resync();
  await lockstep.resync({ afterMinutes: 61 });
  expect(repo.issues()[0].body).toContain('(sensitive)');

  const denied = await propose(login('four'));
  const quoting = await cluster.admit({ resources: ['secrets'] }, ({ object }) => ({
    deny: `${object.data.password} is ${atob(object.data.password)}`,
  }));
  await merge(denied);
  expect(commentOn(denied)).toContain('denied it');
  await quoting.stop();
  await merge(await propose({ 'shop/login.yaml': null }));

  const all = JSON.stringify([told, repo.issues(), repo.deployments(), lockstep.logs, await everyStoredVersion(aws)]);
  expect(all.match(new RegExp(`.{0,200}(${mark}|${btoa(mark)}).{0,50}`, 'g'))).toBeNull();
});
