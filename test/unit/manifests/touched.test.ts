import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { folderCheckout } from '../../../functions/manifests/folder-checkout.ts';
import { inputPathsOf, reachFurther, touchedStacks } from '../../../functions/manifests/touched.ts';
import { InputError } from '../../../functions/model/errors.ts';
import { configMap, folderWith, link, stackAt } from './support.ts';

/** A folder with the ids that Git gives it, which notes what is read. */
async function revision(files, stacks) {
  const folder = await folderWith(Object.fromEntries(Object.entries(files).filter(([, content]) => content !== null)));
  const git = (...args) => execFileSync('git', args, { cwd: folder.path, encoding: 'utf8' }).trim();
  git('init', '--quiet');
  git('add', '--all');
  const root = git('write-tree');
  const listing = git('ls-tree', '-rt', root).split('\n');
  const ids = new Map([['', root], ...listing.map((line) => line.split('\t').reverse())]);
  const onDisk = folderCheckout(folder.path);
  const reads = [];
  const read = (path) => {
    reads.push(path);
    return onDisk.read(path);
  };
  return { checkout: { ...onDisk, read, idOf: (path) => ids.get(path) }, stacks, reads };
}

const repository = {
  'base/kustomization.yaml': 'resources: [a.yaml]\nconfigMapGenerator: [{name: b, envs: [b.env]}]',
  'base/a.yaml': configMap('a'),
  'base/b.env': 'A=1',
  'staging/kustomization.yaml': 'resources: [../base]',
  'production/kustomization.yaml': 'resources: [../base]',
  'broken/kustomization.yaml': 'resources: [../later, https://example.invalid/base]',
  'outside/kustomization.yaml': 'patches: [{path: ../lib/patch.yaml}]',
  'lib/patch.yaml': configMap('a'),
  'mixed/a.yaml': configMap('a'),
  'mixed/sub/kustomization.yaml': 'resources: []',
  'plain/a.yaml': configMap('a'),
  'plain/linked.yaml': link('../lib/one.yaml'),
  'plain/more': link('../detour/../extra'),
  'detour/README.md': '',
  'extra/README.md': '',
  'lib/one.yaml': configMap('one'),
  'lib/two.yaml': configMap('two'),
};
const stacks = ['staging', 'production', 'broken', 'plain', 'absent', 'outside', 'mixed'].map((name) =>
  stackAt(name, name),
);
const namesOf = (touched) => touched.map(({ name }) => name);

const indexAt = async (at) => ({ ...at, inputPaths: await inputPathsOf(at) });

async function expectSameFromIndexes(before, after, expected) {
  const indexes = [await indexAt(before), await indexAt(after)];
  for (const index of indexes) expect(namesOf(await touchedStacks(before, after, index))).toEqual(expected);
  expect(await inputPathsOf(after, indexes[0])).toEqual(indexes[1].inputPaths);
}

test.each([
  [{ 'base/b.env': 'A=2' }, ['staging', 'production']],
  [{ 'base/a.yaml': null }, ['staging', 'production']],
  [{ 'base/kustomization.yml': '' }, ['staging', 'production']],
  [{ 'staging/notes.md': '' }, ['staging']],
  [{ 'base/README.md': '', 'plain/README.md': '', 'lib/two.yaml': '' }, []],
  [{ 'plain/a.yaml': null }, ['plain']],
  [{ 'plain/deep/b.JSON': '' }, ['plain']],
  [{ 'plain/Kustomization': '' }, ['plain']],
  [{ 'plain/a.yaml': null, 'plain/linked.yaml': null }, ['plain']],
  [{ 'lib/one.yaml': '' }, ['plain']],
  [{ 'plain/linked.yaml': link('../lib/two.yaml') }, ['plain']],
  [{ 'extra/new.yaml': '' }, ['plain']],
  [{ 'detour/README.md': null }, ['plain']],
  [{ 'lib/patch.yaml': '' }, ['outside']],
  [{ 'mixed/a.yaml': null }, ['mixed']],
  [{ 'mixed/sub/kustomization.yaml': null }, ['mixed']],
  [{ 'later/kustomization.yaml': '' }, ['broken']],
  [{ 'absent/README.md': '' }, ['absent']],
])('%j touches %j', async (change, expected) => {
  const before = await revision(repository, stacks);
  const after = await revision({ ...repository, ...change }, stacks);
  expect(namesOf(await touchedStacks(before, after))).toEqual(expected);
  expect(after.reads).toEqual([...new Set(after.reads)]);
  expect(after.reads).not.toContain('base/a.yaml');
  await expectSameFromIndexes(before, after, expected);
});

const charts = {
  'web/Chart.yaml': '{name: web, version: 1.0.0, dependencies: [{name: common, repository: "file://../common"}]}',
  'common/Chart.yaml': '{name: common, version: 1.0.0}',
  'live/README.md': '',
  'common.yaml': '',
  'overlay/kustomization.yaml': '{helmGlobals: {chartHome: ..}, helmCharts: [{name: common}]}',
};
const releases = [
  stackAt('web', 'web'),
  stackAt('overlay', 'overlay'),
  { ...stackAt('live', 'elsewhere'), helm: { chart: '../web', valuesFiles: ['../common.yaml'] } },
  { ...stackAt('live', 'pinned'), helm: { chart: 'web', repository: 'https://example.invalid', version: '1.0.0' } },
];

test.each([
  [{ 'web/templates/a.yaml': '' }, ['web', 'elsewhere']],
  [{ 'common/templates/a.yaml': '' }, ['web', 'overlay', 'elsewhere']],
  [{ 'common.yaml': 'a: 1', 'live/README.md': 'new' }, ['elsewhere']],
  [{ 'live/values.yaml': '' }, ['pinned']],
])('of charts, %j touches %j', async (change, expected) => {
  const [before, after] = [await revision(charts, releases), await revision({ ...charts, ...change }, releases)];
  expect(namesOf(await touchedStacks(before, after))).toEqual(expected);
  await expectSameFromIndexes(before, after, expected);
});

test('from a landmark, only what a change may touch is read, also where the branch has moved on', async () => {
  const index = await indexAt(await revision(repository, stacks));
  const moved = { ...repository, 'production/kustomization.yaml': 'resources: [../lib/two.yaml]' };
  const before = await revision(moved, stacks);
  const after = await revision({ ...moved, 'lib/two.yaml': '' }, stacks);
  expect(namesOf(await touchedStacks(before, after, index))).toEqual(['production']);
  expect([...before.reads, ...after.reads]).toEqual(['production/kustomization.yaml']);
});

test.each([
  [{ 'base/kustomization.yaml': 'resources: [a.yaml, ../lib/two.yaml]' }, true],
  [{ 'base/kustomization.yaml': 'resources: [a.yaml, later.yaml]' }, true],
  [{ 'base/kustomization.yaml': 'resources: [a.yaml, new.yaml]', 'base/new.yaml': '', 'plain/new.yaml': '' }, false],
])('whether %j lets a stack use what an open change may edit: %s', async (change, expected) => {
  const [before, after] = [await revision(repository, stacks), await revision({ ...repository, ...change }, stacks)];
  expect(await reachFurther(before, after)).toBe(expected);
});

test('with equal trees, only a new or changed entry counts, and nothing is read', async () => {
  const before = await revision(repository, stacks);
  const after = await revision(repository, [stacks[0], { ...stacks[1], apply: 'off' }, stackAt('plain', 'new')]);
  expect(namesOf(await touchedStacks(before, after))).toEqual(['production', 'new']);
  expect([...before.reads, ...after.reads]).toEqual([]);
});

test('a missing folder that a new link above it leads to touches its stack', async () => {
  const [deep, real] = [[stackAt('gap/deep', 'deep')], { 'real/deep/a.yaml': configMap('a') }];
  const before = await revision({ ...real, 'gap/README.md': '' }, deep);
  await expectSameFromIndexes(before, await revision({ ...real, gap: link('real') }, deep), ['deep']);
});

test('a kustomization that cannot be read touches its stack when it changes, and hides no other stack', async () => {
  const before = await revision(repository, stacks);
  const after = await revision(
    { ...repository, 'plain/a.yaml': null, 'staging/kustomization.yaml': 'A pointer' },
    stacks,
  );
  const { read } = after.checkout;
  after.checkout.read = (path) => (path.startsWith('staging/') ? Promise.reject(new InputError('In LFS')) : read(path));
  expect(namesOf(await touchedStacks(before, after))).toEqual(['staging', 'plain']);
});
