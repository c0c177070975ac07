import { expect } from 'vitest';
import { kubectlWith, test } from '../../e2e/engine/stack.ts';
import { widget, widgetDefinition } from '../../sandbox/manifests.ts';

const [text, count] = [{ type: 'string' }, { type: 'integer' }];
const specOf = async (cluster, group) => (await cluster.get(`widgets.${group}/one`)).spec;

/** A definition whose versions each have a spec of their own. The last one is stored. */
function definition(group, specs, more = {}) {
  const versions = Object.entries(specs).map(([name, spec], index, all) => ({
    ...widgetDefinition(group, { spec, versions: [name] }).spec.versions[0],
    storage: index === all.length - 1,
  }));
  const crd = widgetDefinition(group);
  return { ...crd, spec: { ...crd.spec, versions, ...more } };
}

test('a resource moves to a version with a new default, and its old version then goes', async ({
  stack,
  cluster,
  group,
}) => {
  const v2 = { size: count, note: text, mode: { ...text, default: 'safe' } };
  const both = definition(group, { v1: { size: count, note: text }, v2 });
  await stack.apply(both, widget(group, { size: 1, note: 'old' }));
  await cluster.kubectl(['label', `widgets.v1.${group}/one`, 'seen=yes', '--field-manager=operator']);
  await stack.apply(both, widget(group, { size: 2, note: 'old' }, { version: 'v2' }));
  await cluster.kubectl(['label', `widgets.v1.${group}/one`, 'again=yes', '--field-manager=other-operator']);
  await stack.apply(definition(group, { v2 }), widget(group, { size: 3 }, { version: 'v2' }));
  expect(await cluster.get(`widgets.v2.${group}/one`)).toMatchObject({ metadata: { labels: { seen: 'yes' } } });
  expect(await specOf(cluster, `v2.${group}`)).toEqual({ size: 3, mode: 'safe' });
});

test('one change stops serving a version and drops a resource of it', async ({ stack, cluster, group }) => {
  await stack.apply(
    definition(group, { v2: { size: count }, v1beta1: { size: count } }),
    widget(group, { size: 1 }, { version: 'v2' }),
  );
  const retired = definition(group, { v2: { size: count }, v1beta1: { size: count } });
  retired.spec.versions[0].served = false;
  await stack.declare(retired);
  expect((await stack.tryApply({ wait: true })).errors).toEqual([]);
  expect((await cluster.must('GET', `/apis/${group}/v1beta1/widgets`)).items).toEqual([]);
});

test('a field changes its type together with its resource', async ({ stack, cluster, group }) => {
  await stack.apply(definition(group, { v1: { size: text } }), widget(group, { size: 'large' }));
  const size = { type: 'object', properties: { width: count } };
  await stack.apply(definition(group, { v1: { size } }), widget(group, { size: { width: 3 } }));
  expect(await specOf(cluster, group)).toEqual({ size: { width: 3 } });
});

test('where server-side apply cannot work at all, Git still wins and what it drops goes', async ({
  stack,
  cluster,
  group,
}) => {
  const item = { type: 'object', 'x-kubernetes-map-type': 'atomic', properties: { name: text } };
  const parts = { type: 'array', 'x-kubernetes-list-type': 'set', items: item };
  const crd = definition(group, { v1: { parts, note: text, theirs: text } });
  await kubectlWith(cluster, ['create'], crd);
  await expect.poll(async () => (await stack.planOf(widget(group, {}))).errors).toEqual([]);
  await stack.apply(widget(group, { parts: [{ name: 'a' }], note: 'one' }));
  await cluster.kubectl([
    'patch',
    `widgets.${group}/one`,
    '--type=merge',
    '--patch={"spec":{"theirs":"stays","note":"by hand"}}',
  ]);
  expect((await stack.apply()).diff('Widget/one')).toEqual({ 'spec.note': ['by hand', 'one'] });
  await stack.apply(widget(group, { parts: [{ name: 'b' }] }));
  expect(await specOf(cluster, group)).toEqual({ parts: [{ name: 'b' }], theirs: 'stays' });
  expect((await stack.planOf(widget(group, { parts: [{ name: 'b' }], nots: 'x' }))).errors).toEqual([
    expect.stringContaining('unknown field'),
  ]);
});

test('a wrong conversion webhook can be corrected, together with the resources that it hides', async ({
  stack,
  cluster,
  group,
}) => {
  const versions = { v2: { size: count }, v1: { size: count } };
  const one = (size) => widget(group, { size }, { version: 'v2' });
  await stack.apply(definition(group, versions), one(1));
  const webhook = { conversionReviewVersions: ['v1'], clientConfig: { url: 'https://127.0.0.1:1' } };
  await stack.declare(definition(group, versions, { conversion: { strategy: 'Webhook', webhook } }), one(1));
  await stack.tryApply().catch(() => {});
  await expect.poll(async () => (await stack.plan()).errors).toEqual([expect.stringContaining('conversion webhook')]);

  const plan = await stack.planOf(definition(group, versions, { conversion: { strategy: 'None' } }), one(2));
  expect(plan.warnings).toEqual([expect.stringContaining('leaves out every Widget')]);
  expect(Object.values((await stack.apply()).results)).toEqual(['applied', 'applied']);
  expect(await specOf(cluster, group)).toEqual({ size: 2 });
});
