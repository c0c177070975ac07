import { expect } from 'vitest';
import { cli } from '../../sandbox/cli.ts';
import { test } from '../../sandbox/fixtures.ts';
import { configMap, secret, yaml } from '../../sandbox/manifests.ts';
import { objectOf } from '../health/support.ts';

const stacks = `health:
  - {apiVersion: example.com/v1, kind: Kiln, current: status.heat >= 900}
healthScripts: health
stacks:
  - {name: shop, path: shop, cluster: none}
  - name: lax
    path: shop
    cluster: none
    health: [{apiVersion: example.com/v1, kind: Kiln, current: true}]
`;

const says = (status, message) => `return { status = '${status}', message = '${message}' }`;
const files = {
  'lockstep.yaml': stacks,
  'shop/a.yaml': yaml(configMap('a')),
  'health/_.example.com/_/health.lua': says('Degraded', 'any'),
  'health/ovens.example.com/Oven/health.lua': says('Suspended', 'exact'),
  'health/ovens.example.com/Oven/testdata/health.lua': 'not read',
};

test("health judges each object by one stack's rules and scripts, in the file's order", async ({ folder }) => {
  const items = [
    objectOf('example.com/v1/Kiln', { heat: 20 }),
    objectOf('example.com/v1/Kiln', { heat: 900 }),
    objectOf('ovens.example.com/v1/Oven'),
    objectOf('ovens.example.com/v1/Tray'),
    secret('key', { key: 'hunter2' }, { namespace: 'shop' }),
    objectOf('example.org/v1/Lock', { phase: 'Failed', message: 'hunter2 does not fit' }),
    objectOf('example.org/v1/Lock'),
  ];
  await folder.write({ ...files, 'objects.json': JSON.stringify({ apiVersion: 'v1', kind: 'List', items }) });
  const health = (...options) => cli(['health', folder.path, '--file', folder.file('objects.json'), ...options]);

  const { objects } = (await health('--stack', 'shop', '--json')).json();
  expect(objects.map(({ health, reason }) => `${health} ${reason}`)).toEqual([
    "progressing its rule's current is not true",
    'healthy ',
    'suspended exact',
    'failed any',
    'healthy ',
    expect.stringMatching(/^failed its phase is Failed: (?!hunter2).* does not fit$/),
    'unknown it reports no status',
  ]);
  expect(objects[4]).toEqual({ kind: 'Secret', namespace: 'shop', name: 'key', health: 'healthy', reason: '' });
  expect((await health('--stack', 'lax')).stdout).toMatch(/^healthy +Kiln\/one\n.*\nsuspended +Oven\/one: exact\n/);
  expect(await health()).toMatchObject({ status: 1, stderr: expect.stringContaining('Name one stack') });

  await folder.write({ 'objects.json': '\n{"kind": "Kiln"}' });
  expect((await health('--stack', 'shop')).stderr).toMatch(/objects.json:2: .*no apiVersion and no metadata.name/);
  await folder.write({ 'objects.json': '' });
  expect((await health('--stack', 'shop')).stderr).toContain('It is empty');
});

test.for([
  [{ 'lockstep.yaml': stacks.replace('>= 900', '>= ') }, /lockstep.yaml:2: current: this is not valid CEL/],
  [{ 'lockstep.yaml': stacks.replace('current: true', 'current: 1') }, /lockstep.yaml:9: current: .*true or false/],
  [{ 'lockstep.yaml': stacks.replace('/v1', '') }, /lockstep.yaml:2: apiVersion: write a group and a version/],
  [{ 'lockstep.yaml': stacks.replace(': health', ': helth') }, /lockstep.yaml:3: healthScripts: there is no such/],
  [{ 'lockstep.yaml': stacks.replace(': health', ': shop') }, /lockstep.yaml:3: healthScripts: .*holds no script/],
  [{ 'health/Pod/health.lua': 'local hs = {}\nif then' }, /health\/Pod\/health.lua:2: This is not valid Lua/],
])('validate gives the file and line of a bad rule or script: %#', async ([edits, error], { folder }) => {
  await folder.write({ ...files, ...edits });
  const { status, stdout, stderr } = await cli(['validate', folder.path]);
  expect({ status, output: stdout + stderr }).toEqual({ status: 1, output: expect.stringMatching(error) });
});
