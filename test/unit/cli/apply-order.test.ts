import { expect, test } from 'vitest';
import { inOrder, predecessors } from '../../../cli/apply-order.ts';
import { Declarations } from '../../../functions/engine/siblings.ts';

const stack = (name, more) => ({ name, cluster: 'a', namespace: 'default', dependsOn: [], objects: [], ...more });
const object = (kind, name, namespace) => ({ apiVersion: 'v1', kind, metadata: { name, namespace } });

async function waits(...stacks) {
  const describe = ({ objects, ...rest }) => ({ ...rest, manifests: objects.map((object) => ({ object })) });
  const siblingsOn = (name) => ({
    planned: async () => new Declarations(stacks.filter(({ cluster }) => cluster === name).map(describe)),
  });
  const states = { tryGet: async (wanted) => ({ objects: stacks.find(({ name }) => name === wanted).applied ?? [] }) };
  return Object.fromEntries(await predecessors(stacks, siblingsOn, { states }));
}

test('stacks keep their order, each after what it depends on, however long the chain', () => {
  const some = [stack('a', { dependsOn: ['c', 'd', 'elsewhere'] }), stack('b'), stack('c'), stack('d')];
  expect(inOrder(some).map(({ name }) => name)).toEqual(['c', 'd', 'a', 'b']);
  const chain = Array.from({ length: 10_000 }, (_, at) => stack(`s${at}`, { dependsOn: [`s${at + 1}`] }));
  expect(inOrder(chain)[0].name).toBe('s9999');
});

test('a stack waits only for the earlier one that brings its namespace', async () => {
  expect(
    await waits(
      stack('shop', { objects: [object('Namespace', 'shop')] }),
      stack('mail', { namespace: 'mail', createNamespace: true }),
      stack('web', { objects: [object('Service', 'a', 'shop')] }),
      stack('api', { objects: [object('Service', 'b', 'shop')] }),
      stack('smtp', { namespace: 'mail', objects: [object('Service', 'c')] }),
    ),
  ).toEqual({ shop: [], mail: [], web: ['shop'], api: ['shop'], smtp: ['mail'] });
});

test.each([
  ['declares a CRD', { objects: [object('CustomResourceDefinition', 'a')] }],
  ['removes a Namespace', { applied: [{ kind: 'Namespace', namespace: '', name: 'old' }] }],
])('a stack that %s runs alone on its cluster', async (_, more) => {
  const all = [stack('one'), stack('two'), stack('wide', more), stack('far', { cluster: 'b' }), stack('three')];
  expect(await waits(...all)).toEqual({ one: [], two: [], wide: ['one', 'two'], far: [], three: ['wide'] });
});
