import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { readState } from '../../../cli/onboarding/terraform/state-file.ts';
import { test } from '../../sandbox/fixtures.ts';
import { resource, stateOf } from '../../sandbox/terraform.ts';

const fixture = (name) => readFileSync(new URL(`../../fixtures/terraform/${name}`, import.meta.url), 'utf8');

test.for([
  ['truncated', fixture('shop.tfstate').split('fixture-token')[0].concat('fixture-token')],
  ['OpenTofu has encrypted it', fixture('encrypted.tfstate')],
  ['not UTF-8', Buffer.from([0x85, 0x02, 0xff])],
  ['not JSON', 'fixture-token'],
  ['empty', '\n'],
  ['a saved plan', 'PK\x03\x04'],
  ['a plan', '{"format_version":"1.2","planned_values":{}}'],
  ['which backend', '{"version":3,"serial":1,"backend":{}}'],
  ['format 3', '{"version":3,"serial":1,"modules":[]}'],
  ['not a Terraform state', '[]'],
  ['resources.0.name is not as Terraform writes it', stateOf(resource('kubectl_manifest.a\n}', {}))],
])('a file that is no usable state is told apart: %s', async ([cause, content], { folder }) => {
  await folder.write({ state: content });
  const { message } = await readState(folder.file('state')).catch((error) => error);
  expect(message).toContain(cause);
  expect(message).not.toContain('fixture-token');
});

test('a key is written as Terraform reads it', async ({ folder }) => {
  await folder.write({ state: stateOf(resource('kubectl_manifest.a', {}, { index_key: '$' + '{a}%{b}\\\n\x1b' })) });
  const [{ address }] = (await readState(folder.file('state'))).instances;
  expect(address).toBe('kubectl_manifest.a["$$' + '{a}%%{b}\\\\\\n\\u001b"]');
});
