import { CreateSecretCommand, PutSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { describe, expect, onTestFinished, vi } from 'vitest';
import { secretsManager } from '../../../functions/adapters/aws/secrets.ts';
import { fileSecrets } from '../../../functions/adapters/local/secrets.ts';
import { refuse } from '../../sandbox/faults.ts';
import { freshName } from '../../sandbox/names.ts';
import { test } from './fixtures.ts';

const inAws = test.extend({
  async subject({ moto }, use) {
    const client = new SecretsManagerClient({ endpoint: moto.url });
    const name = freshName('secret');
    await client.send(new CreateSecretCommand({ Name: name }));
    const store = (SecretString) => client.send(new PutSecretValueCommand({ SecretId: name, SecretString }));
    await use({ secrets: secretsManager(), name, store });
  },
});

const inFile = test.extend({
  async subject({ folder }, use) {
    await folder.write({ secret: '' });
    const store = (value) => folder.write({ secret: `${value}\n` });
    await use({ secrets: fileSecrets(), name: folder.file('secret'), store });
  },
});

describe.each([
  ['Secrets Manager', inAws],
  ['a file', inFile],
])('a secret in %s', (_, test) => {
  test('is undefined until it has a value, and then always the newest', async ({ subject }) => {
    const { secrets, name, store } = subject;
    expect(await secrets.read(`${name}-missing`)).toBeUndefined();
    expect(await secrets.read(name)).toBeUndefined();
    await store('two\nlines');
    expect(await secrets.read(name)).toEqual({ value: 'two\nlines' });
    await store('newer');
    expect(await secrets.read(name)).toMatchObject({ value: 'newer' });
  });
});

inAws('the value before a rotation is offered for fifteen minutes', async ({ subject: { secrets, name, store } }) => {
  await store('old');
  await store('new');
  expect(await secrets.read(name)).toEqual({ value: 'new', previous: 'old' });
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 15 * 60_000 });
  onTestFinished(() => vi.useRealTimers());
  expect(await secrets.read(name)).toEqual({ value: 'new' });
});

inAws('a secret that cannot be read is an error', async ({ subject: { name }, intercept, folder }) => {
  (await intercept('SECRETS_MANAGER')).rule = () => refuse(403);
  await expect(secretsManager().read(name)).rejects.toThrow(new RegExp(`${name}.*secretsmanager:GetSecretValue`));
  await expect(fileSecrets().read(folder.path)).rejects.toThrow(`${folder.path}: Could not read this secret`);
});
