import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { policy } from '../../../functions/config/policies.ts';
import { Sensitivity } from '../../../functions/engine/fields/sensitive.ts';
import { compilePolicies } from '../../../functions/engine/policies.ts';
import { folderCheckout } from '../../../functions/manifests/folder-checkout.ts';
import { readStacks } from '../../../functions/manifests/stacks-file.ts';
import { idOf } from '../../../functions/model/object.ts';
import { configMap, deployment, job, namespaceNamed, widget, workload } from '../../sandbox/manifests.ts';

const [shop] = await readStacks(folderCheckout(fileURLToPath(new URL('../../../examples/policies', import.meta.url))));

async function violations(policies, { object = undefined, live = undefined, actions = ['create'] }) {
  const id = idOf(object ?? live);
  const judge = await compilePolicies(policies, shop);
  return judge({ id, actions, object, live, sensitivity: new Sensitivity(id, [], []) });
}

const named = (kind, rest = {}, metadata = {}) => ({
  apiVersion: 'v1',
  kind,
  metadata: { name: 'a', ...metadata },
  ...rest,
});
const privileged = { securityContext: { privileged: true } };
const cronJob = (options) => named('CronJob', { spec: { jobTemplate: { spec: job('a', options).spec } } });

test.for([
  ['a Deployment', deployment('a'), []],
  ['a ConfigMap', configMap('a'), []],
  ['a Secret', named('Secret', { data: { word: 'YQ==' } }), []],
  ['a resource whose template is text', widget('example.com', { template: 'text' }), []],
  ['a privileged DaemonSet', workload('DaemonSet', 'a', { container: privileged }), ['unprivileged']],
  ['a privileged CronJob', cronJob({ container: privileged }), ['unprivileged']],
  ['a privileged Pod', named('Pod', { spec: { containers: [{ image: 'a:1', ...privileged }] } }), ['unprivileged']],
  [
    'a privileged init container with no tag',
    job('a', { pod: { initContainers: [{ image: 'a', ...privileged }] } }),
    ['unprivileged', 'pinned-images'],
  ],
  ['latest', cronJob({ image: 'a:latest' }), ['pinned-images']],
  ['a port and no tag', deployment('a', { image: 'registry.example.com:5000/a' }), ['pinned-images']],
  ['a port and a tag', deployment('a', { image: 'registry.example.com:5000/a:1' }), []],
  ['latest with a digest', deployment('a', { image: 'a:latest@sha256:00' }), []],
])('the examples judge %s', async ([, object, forbidding]) => {
  expect((await violations(shop.policies, { object })).map(({ cause }) => cause)).toEqual(
    forbidding.map((name) => expect.stringContaining(`the policy ${name} forbids`)),
  );
});

test.for([
  ['a claim', named('PersistentVolumeClaim'), 1],
  ['a Namespace', namespaceNamed('a'), 1],
  [
    'a claim that is backed up',
    named('PersistentVolumeClaim', {}, { annotations: { 'example.com/backed-up': '' } }),
    0,
  ],
  ['a privileged Deployment', deployment('a', { container: privileged }), 0],
])('the examples judge the delete of %s', async ([, live, count]) => {
  expect((await violations(shop.policies, { live, actions: ['delete'] })).map(({ cause }) => cause)).toEqual(
    Array(count).fill(expect.stringContaining('the policy keep-claims forbids')),
  );
});

const causeOf = async (expression, change, more = {}) =>
  (await violations([policy.parse({ name: 'p', expression, ...more })], change))[0]?.cause;

test.for([
  ["object.data.word == 'YQ=='", true],
  ["object.data.all(key, object.data[key] != '')", true],
  ['object.data == oldObject.data', true],
  ["object.data.?word.orValue('') != 'YQ=='", true],
  ["object.data.word.startsWith('Y') || true", true],
  ["has(object.data.word) && 'word' in oldObject.data && size(object.data) == 1", false],
  ['object.data != null', false],
])('whether %s reads a secret value is %s', async ([expression, isRead]) => {
  const object = named('Secret', { data: { word: 'YQ==' } });
  const cause = await causeOf(expression, { object, live: object, actions: ['update'] });
  expect(cause).toEqual(isRead ? expect.stringContaining('holds a secret value') : undefined);
});

test('a policy that cannot be evaluated fails closed, and says how to mend it', async () => {
  expect(await causeOf('object.spec.replicas < 5', { object: deployment('a') })).toBe(
    'the policy p cannot judge it, because object.spec.replicas is not there. Set that field, or guard it with has() in the policy.',
  );
  expect(await causeOf('object.metadata.name', { object: deployment('a') })).toContain('neither true nor false');
});

test('a policy sees the stack, the action and the live object', async () => {
  const expression =
    "stack.name == 'shop' && stack.cluster == 'production' && action == 'update' && object.data.v >= oldObject.data.v";
  const adoption = (v) => ({
    object: configMap('a', { v }),
    live: configMap('a', { v: '2' }),
    actions: ['adopt', 'update'],
  });
  expect(await causeOf(expression, adoption('3'), { actions: ['update'] })).toBeUndefined();
  expect(await causeOf(expression, adoption('1'), { actions: ['update'] })).toContain('forbids');
});
