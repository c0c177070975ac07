import { DescribeClusterCommand, EKSClient } from '@aws-sdk/client-eks';
import { fromNodeProviderChain, fromTemporaryCredentials } from '@aws-sdk/credential-providers';
import { SignatureV4 } from '@smithy/signature-v4';
import { TransientError } from '../../model/errors.ts';
import type { Credentials } from '../cluster/credential.ts';
import { awsFailure, timeouts } from './client.ts';

interface EksCluster {
  name: string;
  region?: string;
  roleArn?: string;
}

/** The authenticator honours a token for this long after it is signed, whatever X-Amz-Expires says. */
const tokenLifeMs = 15 * 60_000;

export function eksCredentials(cluster: EksCluster): Credentials {
  let lastKnown: { server: string; ca: Buffer } | undefined;

  return async () => {
    // A token dies with the keys that signed it, so a new token starts from new keys.
    const { client, ...signing } = await signIn(cluster);
    // A recreated cluster has a new endpoint and authority. While EKS's own API is down, the last known ones serve.
    const address = await addressOf(client, cluster.name).catch((error) => lastKnown ?? Promise.reject(error));
    lastKnown = address;

    const signingDate = new Date();
    const hostname = `sts.${signing.region}.amazonaws.com${signing.region.startsWith('cn-') ? '.cn' : ''}`;
    const { query } = await new SignatureV4({ ...signing, service: 'sts', sha256: client.config.sha256 }).presign(
      {
        method: 'GET',
        protocol: 'https:',
        hostname,
        path: '/',
        query: { Action: 'GetCallerIdentity', Version: '2011-06-15' },
        headers: { host: hostname, 'x-k8s-aws-id': cluster.name },
      },
      { signingDate, expiresIn: 60 },
    );
    const url = `https://${hostname}/?${new URLSearchParams(query as Record<string, string>)}`;
    const keysEnd = signing.credentials.expiration?.getTime() ?? Number.POSITIVE_INFINITY;
    return {
      server: address.server,
      tls: { ca: address.ca },
      headers: { authorization: `Bearer k8s-aws-v1.${Buffer.from(url).toString('base64url')}` },
      expiresAt: Math.min(signingDate.setMilliseconds(0) + tokenLifeMs, keysEnd),
    };
  };
}

export async function eksSettings(cluster: EksCluster) {
  const { client, region } = await signIn(cluster);
  const { accessConfig, resourcesVpcConfig: network } = (await describe(client, cluster.name)) ?? {};
  return {
    region,
    /** Access entries work in every mode but CONFIG_MAP. */
    mode: accessConfig?.authenticationMode ?? 'CONFIG_MAP',
    /** Who may reach the public endpoint. Empty if there is none. */
    publicCidrs: network?.endpointPublicAccess === false ? [] : (network?.publicAccessCidrs ?? ['0.0.0.0/0']),
  };
}

async function signIn({ name, region, roleArn }: EksCluster) {
  const clientConfig = { ...timeouts(), ...(region && { region }) };
  const own = fromNodeProviderChain({ ignoreCache: true, clientConfig });
  const params = { RoleArn: roleArn, RoleSessionName: 'lockstep' };
  const provider = roleArn ? fromTemporaryCredentials({ masterCredentials: own, params, clientConfig }) : own;
  try {
    const client = new EKSClient({ ...clientConfig, credentials: provider });
    return { client, region: await client.config.region(), credentials: await client.config.credentials() };
  } catch (error) {
    const action = `${roleArn ? `assume ${roleArn}` : 'sign in to AWS'} for the EKS cluster ${name}`;
    throw awsFailure(action, "sts:AssumeRole, and a place in the role's trust policy", error);
  }
}

async function describe(client: EKSClient, name: string) {
  const { cluster } = await client.send(new DescribeClusterCommand({ name })).catch((error) => {
    throw awsFailure(`look up the EKS cluster ${name}`, 'eks:DescribeCluster', error);
  });
  return cluster;
}

async function addressOf(client: EKSClient, name: string) {
  const cluster = await describe(client, name);
  if (!cluster?.endpoint || !cluster.certificateAuthority?.data) {
    throw new TransientError(
      `The EKS cluster ${name} is ${cluster?.status} and has no endpoint. Wait until it is ACTIVE.`,
    );
  }
  return { server: cluster.endpoint, ca: Buffer.from(cluster.certificateAuthority.data, 'base64') };
}
