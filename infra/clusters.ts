import { CfnOutput, Stack, Token } from 'aws-cdk-lib';
import { CfnAccessEntry } from 'aws-cdk-lib/aws-eks';
import { Construct } from 'constructs';
import { accessEntryCommands, clusterAdminPolicy } from '../functions/config/access-entries.ts';
import { type Functions, roleOf } from './functions.ts';
import { allow, grantSecret } from './permissions.ts';
import type { EksClusterProps, LockstepProps } from './props.ts';

type Eks = EksClusterProps['eks'];
type Workers = Pick<Functions, 'plan' | 'apply'>;

/** Lets both workers reach every cluster. `plan` needs write access too, because a dry run is authorized as a write. */
export function grantClusters(scope: Construct, workers: Workers, { clusters, kubernetesGroups }: LockstepProps): void {
  const granted = new Set<string>();
  const home = new Construct(scope, 'Clusters');
  for (const [name, cluster] of Object.entries(clusters)) {
    if (cluster.sops) grantSops(workers, cluster.sops);
    if ('secret' in cluster) {
      grantSecret([workers.plan, workers.apply], cluster.secret);
      continue;
    }
    // Two names may stand for one cluster, in which a role can have only one access entry.
    const eks = { ...cluster.eks, region: cluster.eks.region ?? Stack.of(scope).region };
    const identity = [eks.name, eks.region, eks.roleArn].join();
    if (granted.has(identity)) continue;
    granted.add(identity);
    // Named for the EKS cluster where that is known, since a new logical id would collide with the entry that it replaces.
    const isPlain = !Token.isUnresolved(eks.name) && !eks.roleArn && eks.region === Stack.of(scope).region;
    grantEks(new Construct(home, isPlain ? eks.name : `for ${name}`), workers, eks, kubernetesGroups);
  }
}

function grantSops(workers: Workers, { ageSecret, kmsKeys = [] }: NonNullable<EksClusterProps['sops']>): void {
  if (ageSecret) grantSecret([workers.plan, workers.apply], ageSecret);
  if (kmsKeys.length === 0) return;
  for (const lambda of [workers.plan, workers.apply])
    allow(lambda, { actions: ['kms:Decrypt'], resources: [...kmsKeys] });
}

function grantEks(scope: Construct, workers: Workers, eks: Eks & { region: string }, groups?: readonly string[]): void {
  const stack = Stack.of(scope);
  const { name, region, roleArn } = eks;
  const clusterArn = stack.formatArn({ service: 'eks', region, resource: 'cluster', resourceName: name });
  const policyArn = clusterAdminPolicy(stack.partition);
  const roles = [workers.plan, workers.apply].map(roleOf);

  for (const lambda of [workers.plan, workers.apply]) {
    if (roleArn) allow(lambda, { actions: ['sts:AssumeRole'], resources: [roleArn] });
    else allow(lambda, { actions: ['eks:DescribeCluster'], resources: [clusterArn] });
  }

  if (!roleArn && region === stack.region) {
    const rights = groups
      ? { kubernetesGroups: [...groups] }
      : { accessPolicies: [{ policyArn, accessScope: { type: 'cluster' } }] };
    for (const [index, principalArn] of roles.entries()) {
      new CfnAccessEntry(scope, index === 0 ? 'Plan' : 'Apply', { clusterName: name, principalArn, ...rights });
    }
    return;
  }

  // CloudFormation reaches neither another account nor another region.
  const cluster = { name, region, partition: stack.partition };
  const commands = (roleArn ? [roleArn] : roles).map((role) => accessEntryCommands(cluster, { role, groups }));
  const role = `Create ${roleArn}, trusting ${roles.join(' and ')} and allowing eks:DescribeCluster on ${name}. Then, in that account, run`;
  new CfnOutput(scope, 'ToDo', { value: `${roleArn ? role : 'Run'}: ${commands.join(' && ')}` });
}
