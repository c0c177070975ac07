import { type Access, accessEntryCommands } from '../../config/access-entries.ts';
import type { ClusterConfig } from '../../config/operator.ts';
import { type Diagnosis, ok, warning } from '../../model/finding.ts';

type Eks = Extract<ClusterConfig, { eks: unknown }>['eks'];

// Loaded only now, so that other clusters do not pay for the AWS SDK.
const settingsOf = async (eks: Eks) => (await import('../../adapters/aws/eks.ts')).eksSettings(eks);

export async function checkMode(eks: Eks): Promise<Diagnosis> {
  const { mode } = await settingsOf(eks);
  if (mode !== 'CONFIG_MAP') return ok(`Its authentication mode is ${mode}.`);
  return warning(
    'Its authentication mode is CONFIG_MAP, in which access entries do not work. Unless aws-auth maps the role, run: ' +
      `aws eks update-cluster-config --name ${eks.name} --access-config authenticationMode=API_AND_CONFIG_MAP`,
  );
}

/** `own` is the function's role. `serve` does not know its own. */
export async function remedyForRefusal(eks: Eks, own?: Access): Promise<string> {
  const cause = 'A recreated cluster has lost its access entries. For a recreated role, delete the old entry first.';
  const role = eks.roleArn ?? own?.role;
  if (!role) return `Create an access entry for the AWS identity in use. ${cause}`;
  const cluster = { name: eks.name, region: (await settingsOf(eks)).region, partition: role.split(':')[1] ?? 'aws' };
  return `${cause} Run: ${accessEntryCommands(cluster, { role, groups: own?.groups })}`;
}

export async function remedyForSilence(eks: Eks): Promise<string> {
  const { publicCidrs } = await settingsOf(eks);
  const inVpc = "set vpc to subnets of the cluster's VPC, and let their security groups in to the cluster on port 443";
  if (publicCidrs.length === 0) return `Its endpoint is private, so ${inVpc}.`;
  if (publicCidrs.includes('0.0.0.0/0')) {
    return 'Its endpoint is open to all. From a VPC, check the route out, and that the security groups allow port 443.';
  }
  return (
    `Its publicAccessCidrs admit only ${publicCidrs.join(', ')}, and a function outside a VPC has no fixed address. ` +
    `Either set vpc and add its NAT gateway's address to that list, or turn private access on and ${inVpc}.`
  );
}
