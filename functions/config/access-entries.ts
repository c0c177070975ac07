import * as z from 'zod';

/** Who needs an EKS access entry. Without Kubernetes groups, the role is a cluster admin. */
export const access = z.object({ role: z.string(), groups: z.array(z.string()).readonly().optional() });
export type Access = z.infer<typeof access>;

export function clusterAdminPolicy(partition: string): string {
  return `arn:${partition}:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy`;
}

/** The AWS CLI's commands that create the entry. */
export function accessEntryCommands(
  { name, region, partition }: { name: string; region: string; partition: string },
  { role, groups }: Access,
): string {
  const entry = `--region ${region} --cluster-name ${name} --principal-arn ${role}`;
  if (groups) return `aws eks create-access-entry ${entry} --kubernetes-groups ${groups.join(' ')}`;
  const policy = `--policy-arn ${clusterAdminPolicy(partition)} --access-scope type=cluster`;
  return `aws eks create-access-entry ${entry} && aws eks associate-access-policy ${entry} ${policy}`;
}
