import { expect, vi } from 'vitest';
import { timings } from '../../functions/config/timings.ts';
import { configMap, stacksFile, yaml } from '../sandbox/manifests.ts';
import { commentOn, settings } from '../sandbox/team.ts';
import { test } from './fixtures.ts';

test('stacks that delete at one commit do not each render all the others, and still see a move', async ({
  repo,
  cluster,
  lockstep,
  team,
}) => {
  const names = ['a', 'b', 'c', 'd', 'e'];
  const overlay = (name, version, holder) => ({
    [`apps/${name}/kustomization.yaml`]: yaml({
      resources: name === holder ? ['../../moving.yaml'] : [],
      configMapGenerator: [{ name, literals: [`version=${version}`] }],
    }),
  });
  const overlays = (version, holder) => Object.assign({}, ...names.map((name) => overlay(name, version, holder)));
  await team.push({
    'lockstep.yaml': stacksFile('shop', { name: '{1}', path: 'apps/*' }),
    'moving.yaml': yaml(configMap('moving')),
    ...overlays('old', 'b'),
  });

  lockstep.restart({ concurrency: 1 });
  lockstep.calls.length = 0;
  await team.push(overlays('new', 'e'));
  expect(lockstep.calls.filter((name) => name.includes('renderer')).length).toBeLessThan(3 * names.length);
  const { items } = cluster.must('GET', '/api/v1/namespaces/shop/configmaps');
  expect(items.flatMap(({ data }) => data.version ?? [])).toEqual(names.map(() => 'new'));
  // A delete would have been held, since nobody approved it.
  expect(repo.checks()).toMatchObject([{ conclusion: 'success' }]);
  expect(await lockstep.confirmedObjects('e')).toContainEqual(expect.objectContaining({ name: 'moving' }));
});

test.for([
  ['damaged', () => ['{', '{']],
  ['too new', () => ['{"version":99}', '{"version":99}']],
  [
    'stale',
    (commit, now) => [
      JSON.stringify({ version: 1, stacks: { a: ['README.md'], b: ['README.md'] } }),
      JSON.stringify({ version: 1, commit, at: now - timings.job, stacks: { b: [] } }),
    ],
  ],
])(
  'with caches that are %s, a move is planned, applied and deletes nothing',
  async ([, documentsAt], { clock, repo, lockstep, team }) => {
    const moving = yaml(configMap('moving'));
    await team.push({
      'lockstep.yaml': stacksFile('shop', 'a', 'b'),
      'a/moving.yaml': moving,
      ...settings('a', {}),
      ...settings('b', {}),
    });
    async function spoil() {
      const [inputPaths, declaredObjects] = documentsAt(repo.tip(), clock.now());
      await lockstep.blobs.put('repositories/1/branch/footprints.json', inputPaths);
      await lockstep.blobs.put('repositories/1/outlines/staging.json', declaredObjects);
    }

    await spoil();
    const pull = await team.open({ 'a/moving.yaml': null, 'b/moving.yaml': moving });
    expect(commentOn(pull)).toContain('It moves to the stack b');

    // The old owner goes first, so that only what it knows of the other keeps it from deleting.
    lockstep.restart({ concurrency: 1 });
    await pull.merge();
    await team.settled(spoil());
    expect(commentOn(pull)).toContain('Applied and healthy in 2 stacks');
    expect(await lockstep.confirmedObjects('b')).toContainEqual(expect.objectContaining({ name: 'moving' }));
  },
);

const build = vi.hoisted(() => ({ buildId: 'first' }));
vi.mock('../../functions/config/build.ts', () => build);

test('the input paths that one build cached are not trusted by the next', async ({ lockstep, team }) => {
  const kustomized = { 'a/kustomization.yaml': 'resources: [settings.yaml]\n', ...settings('a', {}) };
  await team.push({ 'lockstep.yaml': stacksFile('shop', 'a'), ...kustomized });
  // Without a tarball, each file that is read shows as a call.
  lockstep.rule = ({ name }) => (name.endsWith('forge archive') ? async () => new Map() : undefined);
  async function filesReadFor(words) {
    lockstep.calls.length = 0;
    await team.push({ 'README.md': words });
    return lockstep.calls.filter((name) => name.endsWith('forge blob')).length;
  }
  const cached = await filesReadFor('One');
  build.buildId = 'second';
  expect(await filesReadFor('Two')).toBeGreaterThan(cached);
  expect(await filesReadFor('Three')).toBe(cached);
});
