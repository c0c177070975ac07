import { expect, vi } from 'vitest';
import { test } from '../../e2e/engine/stack.ts';
import { configMap, stacksFile, yaml } from '../../sandbox/manifests.ts';
import { ageKey, encrypted, onlySecretValues } from '../../sandbox/sops.ts';

test.for([
  ['moves to another stack', ['shop', 'other']],
  ['has its stack renamed', ['other']],
])('a decrypted value stays masked when it turns plain as its object %s', async ([, stacks], { stack, cluster }) => {
  const key = await ageKey();
  vi.stubEnv('SOPS_AGE_KEY', key.file);
  const sealed = await encrypted('link.yaml', yaml(configMap('link', { dsn: 'hunter-planted' })), [
    '--age',
    key.recipient,
    ...onlySecretValues,
  ]);
  await stack.files({ 'shop/link.yaml': sealed, 'shop/steady.yaml': yaml(configMap('steady')) });
  await stack.apply();
  await stack.files({
    'lockstep.yaml': stacksFile(cluster.namespace, ...stacks),
    'shop/steady.yaml': yaml(configMap('steady')),
    'other/link.yaml': yaml(configMap('link', { dsn: 'plain' })),
  });
  const outputs = [await stack.plan(), await stack.apply()];
  expect(JSON.stringify(outputs)).toContain('"before":"(sensitive)"');
  expect(JSON.stringify(outputs)).not.toContain('hunter-planted');
});
