// The options that several commands share.
import { Option } from 'commander';

export const stack = new Option('--stack <name>', 'only this stack; * matches anything');
export const kubeconfig = new Option(
  '--kubeconfig <file>',
  'the kubeconfig to use instead of KUBECONFIG or ~/.kube/config',
);
export const json = new Option('--json', 'print one JSON document');
export const allowEmpty = new Option('--allow-empty', 'let a stack that renders nothing remove all its objects');
export const dryRun = new Option('--dry-run', 'say what would change, and change nothing');

export const deployment = new Option(
  '--deployment <name>',
  'the CloudFormation stack that holds Lockstep (or set LOCKSTEP_DEPLOYMENT)',
)
  // As a default, the variable gives way to the options that this one conflicts with.
  .default(process.env.LOCKSTEP_DEPLOYMENT)
  .conflicts(['state', 'folder']);

/** Say which cluster. */
export const cluster = [
  kubeconfig,
  new Option('--context <name>', "the kubeconfig context to use instead of each stack's cluster"),
];

/** Say where the state is. */
export const store = [
  new Option('--state <url>', 'a folder or s3://BUCKET/PREFIX?table=TABLE (default: DIR/.lockstep)'),
  deployment,
  new Option('--repository <owner/name>', "which of the deployment's repositories (default: the folder's remote)"),
];
