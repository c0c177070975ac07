import { expect, test } from 'vitest';
import { decryptedPatterns, Sensitivity } from '../../../functions/engine/fields/sensitive.ts';
import { describeChange } from '../../../functions/engine/plan/describe.ts';
import { idOf } from '../../../functions/model/object.ts';
import { deployment } from '../../sandbox/manifests.ts';

test("a decrypted value shows neither as a list item's key nor in a field that the server copied it to", () => {
  const web = (word) =>
    deployment('web', {
      container: { env: [{ name: word, value: 'plain' }] },
      pod: { serviceAccountName: `${word}-account` },
    });
  const pod = ['spec', 'template', 'spec'];
  const decrypted = [
    [...pod, 'containers', 0, 'env', 0, 'name'],
    [...pod, 'serviceAccountName'],
  ];
  const [before, after] = [web('lantern-otter'), web('pebble-heron')];
  const patterns = decryptedPatterns({ object: after, decrypted });
  after.spec.template.spec.serviceAccount = 'pebble-heron-account';

  const fields = describeChange(before, after, new Sensitivity(idOf(after), [], patterns));

  expect(fields.map(({ path }) => path.at(-1))).toEqual([
    { item: '(sensitive)' },
    { item: '(sensitive)' },
    'serviceAccountName',
    'serviceAccount',
  ]);
  expect(JSON.stringify([fields, patterns])).not.toMatch(/otter|heron/);
});

test('masking hides each secret value and leaves the original as it was', () => {
  const env = ['lantern-otter', 'pebble-heron'].map((value, at) => ({ name: `KEY_${at}`, value }));
  const web = { ...deployment('web', { container: { env } }), data: JSON.parse('{"__proto__": {"a": "pebble"}}') };
  const original = JSON.stringify(web);
  const patterns = [['spec', 'template', 'spec', 'containers', '*', 'env', '*', 'value'], ['data']];

  const masked = new Sensitivity(idOf(web), [], patterns).mask(web);

  expect(JSON.stringify(masked)).toBe(original.replace(/lantern-otter|pebble-heron|pebble/g, '(sensitive)'));
  expect(JSON.stringify(web)).toBe(original);
});
