import { CreateClusterCommand, EKSClient } from '@aws-sdk/client-eks';
import { expect, vi } from 'vitest';
import { eksCredentials } from '../../../functions/adapters/aws/eks.ts';
import { authenticate as checkToken } from '../../sandbox/eks-token.ts';
import { awsCredentials } from '../../sandbox/environment.ts';
import { respond } from '../../sandbox/faults.ts';
import { freshName } from '../../sandbox/names.ts';
import { test as base } from './fixtures.ts';

const region = 'eu-west-1';
const roleArn = 'arn:aws:iam::123456789012:role/lockstep';

const test = base.extend({
  async eks({ moto }, use) {
    const command = new CreateClusterCommand({ name: freshName('eks'), roleArn, resourcesVpcConfig: {} });
    await use((await new EKSClient({ endpoint: moto.url, region }).send(command)).cluster);
  },
});

const authenticate = ({ headers }, name, secretKey) => checkToken(headers.authorization, name, region, () => secretKey);

test('a token is signed for the cluster, by the newest keys, and lasts 15 minutes', async ({ eks }) => {
  const credentials = eksCredentials({ name: eks.name, region });
  const credential = await credentials();
  const signed = authenticate(credential, eks.name, awsCredentials.secretAccessKey);
  const signedAt = Date.parse(signed['X-Amz-Date'].replace(/(....)(..)(..)T(..)(..)/, '$1-$2-$3T$4:$5:'));
  expect(credential).toMatchObject({ server: eks.endpoint, expiresAt: signedAt + 900_000 });
  expect(credential.tls.ca).toEqual(Buffer.from(eks.certificateAuthority.data, 'base64'));

  vi.stubEnv('AWS_SECRET_ACCESS_KEY', 'rotated');
  authenticate(await credentials(), eks.name, 'rotated');
});

test("each token goes to the cluster's present endpoint, or to the last known one while EKS is down", async ({
  eks,
  intercept,
}) => {
  const proxy = await intercept('EKS');
  const credentials = eksCredentials({ name: eks.name, region });
  await credentials();
  const cluster = { endpoint: 'https://recreated.test', certificateAuthority: { data: btoa('new authority') } };
  const recreated = { server: cluster.endpoint, tls: { ca: Buffer.from('new authority') } };
  proxy.once(() => true, respond(200, JSON.stringify({ cluster })));
  expect(await credentials()).toMatchObject(recreated);
  proxy.rule = () => respond(503, '{}');
  expect(await credentials()).toMatchObject(recreated);
});

test('a role is assumed for each token, which ends with its keys', async ({ eks, intercept }) => {
  const [sts, describe] = [await intercept('STS'), await intercept('EKS')];
  const expiration = new Date(Date.now() + 600_000);
  const credentials = eksCredentials({ name: eks.name, region, roleArn });
  // Keys that the test knows and that end early. After them, moto hands out its own.
  const keys = `<AccessKeyId>ROLE</AccessKeyId><SecretAccessKey>role-secret</SecretAccessKey>
    <SessionToken>a+b/c=</SessionToken><Expiration>${expiration.toISOString()}</Expiration>`;
  const answer = `<AssumeRoleResponse><AssumeRoleResult><Credentials>${keys}</Credentials></AssumeRoleResult></AssumeRoleResponse>`;
  sts.once(() => true, respond(200, answer));

  const credential = await credentials();
  expect(authenticate(credential, eks.name, 'role-secret')).toMatchObject({ 'X-Amz-Security-Token': 'a+b/c=' });
  expect(credential.expiresAt).toBe(expiration.getTime());
  expect(describe.calls[0].headers.authorization).toContain('Credential=ROLE/');

  expect((await credentials()).expiresAt).toBeGreaterThan(expiration.getTime());
  expect(sts.calls.map(({ body }) => new URLSearchParams(body).get('RoleArn'))).toEqual([roleArn, roleArn]);
});

test('a wrong name or a role that refuses says what to do', async ({ eks, intercept }) => {
  await expect(eksCredentials({ name: 'typo', region })()).rejects.toThrow(/EKS cluster typo.*Check the name/);
  const denial = '<ErrorResponse><Error><Code>AccessDenied</Code><Message>No.</Message></Error></ErrorResponse>';
  (await intercept('STS')).rule = () => respond(403, denial);
  await expect(eksCredentials({ name: eks.name, region, roleArn })()).rejects.toThrow(/assume arn:.*trust policy/);
});
