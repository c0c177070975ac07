import { loadAll } from 'js-yaml';
import { describe, expect, test } from 'vitest';
import { localRenderer } from '../../../functions/adapters/local/renderer.ts';
import { memoryRenderer } from '../../memory/renderer.ts';
import { configMap, yaml } from '../../sandbox/manifests.ts';

describe.each([
  ['kustomize', localRenderer()],
  ['the renderer in memory', memoryRenderer],
])('%s', (_, renderer) => {
  function build(kustomization: object) {
    const files = {
      'base/kustomization.yaml': 'resources: [settings.yaml]\n',
      'base/settings.yaml': yaml(configMap('settings')),
      'shop/kustomization.yaml': yaml(kustomization),
    };
    const entries = Object.entries(files).map(([path, text]) => [path, Buffer.from(text)]);
    return renderer({ tool: 'kustomize', folder: 'shop', files: new Map(entries) });
  }

  test('builds an overlay on its base', async () => {
    const { output } = await build({ resources: ['../base'], namePrefix: 'shop-' });
    expect(loadAll(output)).toEqual([configMap('shop-settings')]);
  });

  test('names a generated ConfigMap by its content', async () => {
    const generate = async (v) =>
      loadAll((await build({ configMapGenerator: [{ name: 'a', literals: [`v=${v}`] }] })).output)[0];
    const [one, two] = [await generate('one'), await generate('two')];
    expect(one).toEqual(configMap(expect.stringMatching(/^a-[2456789bcdfghkmt]{10}$/), { v: 'one' }));
    expect(two.metadata.name).not.toBe(one.metadata.name);
  });

  test('answers bad input with a refusal, and does not throw', async () => {
    expect(await build({ resources: ['missing.yaml'] })).toEqual({ refusal: expect.stringContaining('missing.yaml') });
  });
});
