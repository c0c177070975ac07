import { Command, type CommanderError, Option } from 'commander';
import manifest from '../package.json' with { type: 'json' };
import { allowEmpty, cluster, deployment, dryRun, json, kubeconfig, stack, store } from './options.ts';
import { run } from './run.ts';

export const program = new Command('lockstep')
  .description('Plans and applies Kubernetes manifests, with state that never gets ahead of the cluster.')
  .version(manifest.version)
  .exitOverride()
  .configureOutput({ outputError: (text, write) => write(text.replace(/^error/, 'Error')) })
  .showHelpAfterError('Run it with --help for the options.');

const folder = ['[dir]', 'a folder with lockstep.yaml, or else one stack', '.'] as const;

function command(parent: Command, name: string, summary: string, shared: (Option | Option[])[] = []): Command {
  const child = parent.command(name).description(summary);
  for (const option of shared.flat()) child.addOption(option);
  return child;
}

function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

// Each command is loaded only when it runs, which keeps --help quick.
command(program, 'plan', 'show what an apply would change', [stack, cluster, store, json, allowEmpty])
  .argument(...folder)
  .option('--exit-code', 'exit with 2 when there are changes')
  .action(run(async () => (await import('./commands/plan.ts')).plan));

command(program, 'apply', 'make the cluster match the folder', [stack, cluster, store, json, allowEmpty])
  .argument(...folder)
  .option('-y, --yes', 'do not ask for confirmation')
  .option('--no-wait', 'do not wait for rollouts, unless something depends on them')
  .option('--ignore-pause', 'apply although someone paused the stack')
  .option('--override <reason>', 'pass a freeze, a rollback or a failed dependency, and say why in history')
  .action(run(async () => (await import('./commands/apply.ts')).apply));

command(program, 'init', "write a repository's first lockstep.yaml, with apply: off")
  .argument('[dir]', "the repository's root", '.')
  .option('--offline', 'fetch no chart, remote base or file')
  .option('--helm-releases', "make a Helm stack of each of Flux's HelmReleases")
  .option(
    '--root <path>',
    'start only from this file or folder of Applications or Kustomizations; repeatable',
    repeated,
  )
  .option(
    '--source <name[=folder]>',
    'a Flux source or an address that is this repository, or a folder of it; repeatable',
    repeated,
  )
  .option('--cluster <name[,label=value...]>', "one of Argo CD's clusters, for ApplicationSets; repeatable", repeated)
  .option('--cluster-secrets <file>', "Argo CD's cluster Secrets, as kubectl get -o yaml prints them")
  .action(run(async () => (await import('./commands/init.ts')).init));

command(program, 'validate', 'check lockstep.yaml and render every stack, with no cluster', [stack, json])
  .argument(...folder)
  .option('--offline', 'fetch nothing, and report the stacks that need a fetch as not checked')
  .action(run(async () => (await import('./commands/validate.ts')).validate));

command(program, 'render', "print the stacks' objects as YAML, with secret values masked and with no cluster", [stack])
  .argument(...folder)
  .option('--offline', 'fetch nothing, and skip the stacks that need a fetch')
  .action(run(async () => (await import('./commands/render.ts')).render));

command(program, 'health', "check objects against a stack's health rules, with no cluster", [stack, json])
  .argument(...folder)
  .requiredOption('--file <file>', 'the output of kubectl get -o yaml or -o json; - for standard input')
  .action(run(async () => (await import('./commands/health.ts')).health));

command(program, 'pause', 'stop all writes to stacks, also in the middle of an apply', [store, json])
  .argument('<stacks>', 'a name; * matches anything')
  .argument(...folder)
  .requiredOption('--reason <text>', 'the reason, which every plan shows')
  .option('--until <time>', 'when the pause ends by itself: a duration such as 2h, or a time with its zone')
  .action(run(async () => (await import('./commands/pause.ts')).pause));

command(program, 'resume', 'show what ending a pause or a rollback will change, and end it', [cluster, store, json])
  .argument('<stacks>', 'a name; * matches anything')
  .argument(...folder)
  .option('-y, --yes', 'do not ask for confirmation')
  .action(run(async () => (await import('./commands/resume.ts')).resume));

command(program, 'rollback', 'have the service apply the last healthy commit, and stay there', [store, json])
  .argument('<stacks>', 'a name; * matches anything')
  .option('--to <commit>', 'another commit that the stack has applied')
  .option('--hooks', "run the commit's hooks again")
  .action(run(async () => (await import('./commands/rollback.ts')).rollback));

command(program, 'show', "print a pull request's stored plan in full", [store, stack, json])
  .argument('<number>', "the pull request's number, or a merge queue's commit")
  .action(run(async () => (await import('./commands/show.ts')).show));

command(program, 'status', "show each stack's commit, health, pause, lease and last run", [stack, cluster, store, json])
  .argument(...folder)
  .option('--live', "ask the cluster for each stack's health and images")
  .action(run(async () => (await import('./commands/status.ts')).status));

command(program, 'history', 'show who applied what, newest first', [stack, store, json])
  .argument(...folder)
  .option('--limit <number>', 'how many runs to show', '20')
  .action(run(async () => (await import('./commands/history.ts')).history));

const state = program.command('state').description('look at or fix the recorded state');
const patterns = [
  '[dir and patterns...]',
  "the folder (default: .), then objects such as 'Deployment/shop/*'",
] as const;

command(state, 'show', 'list what the cluster has confirmed, and what is pending', [stack, store, json])
  .argument(...patterns)
  .action(run(async () => (await import('./commands/state-show.ts')).stateShow));

command(state, 'forget', 'remove objects from state, and leave them in the cluster', [
  stack,
  cluster,
  store,
  json,
  dryRun,
])
  .argument(...patterns)
  .option('--state-only', 'do not reach the cluster to take the owner labels off')
  .action(run(async () => (await import('./commands/state-forget.ts')).stateForget));

command(state, 'rebuild', 'recover state from the owner labels in the cluster', [stack, cluster, store, json, dryRun])
  .argument(...patterns)
  .option('--owner <id>', 'the value of the label lockstep.dev/owner, where several fit')
  .action(run(async () => (await import('./commands/state-rebuild.ts')).stateRebuild));

const terraform = program.command('terraform').description('check or take over what Terraform or OpenTofu manages');
const stateFile = ['<state>', 'a state file, or the output of terraform show -json; - for standard input'] as const;

command(terraform, 'audit', 'list where the state and the cluster differ', [kubeconfig, json])
  .argument(...stateFile)
  .option('--context <name>', 'the kubeconfig context to use (default: the current one)')
  .option('--provider <alias>', 'which provider configuration, where there are several; * matches anything')
  .option('--exit-code', 'exit with 2 when there are findings')
  .action(run(async () => (await import('./commands/terraform-audit.ts')).terraformAudit));

command(terraform, 'import', 'write manifests, lockstep.yaml and removed blocks from a state', [kubeconfig, json])
  .argument(...stateFile)
  .requiredOption('--out <dir>', 'the folder to write to')
  .option('--context <name>', "the stack's cluster (default: the current context)")
  .option('--include-secrets', 'also write Secrets and sensitive values, in plain text')
  .action(run(async () => (await import('./commands/terraform-import.ts')).terraformImport));

command(program, 'serve', 'run the whole service in this process', [kubeconfig])
  .requiredOption('--config <file>', 'which repositories may reach which clusters')
  .requiredOption('--app-id <id>', "the GitHub App's id")
  .requiredOption('--private-key-file <file>', "the App's .pem file")
  .option('--webhook-secret-file <file>', "a file that holds the App's webhook secret (default: poll GitHub)")
  .option('--state <url>', 'a folder or s3://BUCKET?table=TABLE', '.lockstep')
  .option('--host <address>', 'the address to listen on', '127.0.0.1')
  .option('--port <number>', 'the port to listen on', '3000')
  .action(run(async () => (await import('./commands/serve.ts')).serve));

const creation = ['organization', 'personal', 'readTeams', 'webhookUrl'];

command(program, 'setup', 'create the GitHub App and store its secrets, or change one of them', [deployment])
  .option('--organization <name>', "the App's owner (default: the first repository's)")
  .addOption(new Option('--personal', 'let your own account own the App').conflicts('organization'))
  .option('--read-teams', 'let the App see who is in a team (default: if approvers include a team)')
  .option('--replace', 'go ahead although another App is stored')
  .addOption(new Option('--private-key-file <file>', 'check and store a key from GitHub').conflicts(creation))
  .option('--app-id <id>', 'the App that the private key belongs to (default: the stored App)')
  .addOption(
    new Option('--rotate-webhook-secret', 'make a new webhook secret').conflicts([
      ...creation,
      'replace',
      'privateKeyFile',
    ]),
  )
  .optionsGroup('For lockstep serve, instead of --deployment:')
  .option('--folder <dir>', 'where to keep the secrets')
  .option('--config <file>', "serve's configuration")
  .option('--webhook-url <url>', 'the address at which GitHub reaches serve (default: nowhere, and serve polls)')
  .action(run(async () => (await import('./commands/setup.ts')).setup));

command(program, 'doctor', 'check a deployment, and say how to fix what fails', [deployment, json])
  .option('--notify', 'also send a trial message to each receiver of notifications')
  .optionsGroup('For lockstep serve, instead of --deployment. Run it where serve runs:')
  .addOption(new Option('--config <file>', "serve's configuration").conflicts('deployment'))
  .option('--folder <dir>', "the folder where setup stored the App's id and secrets")
  .option('--app-id <id>', "the GitHub App's id")
  .option('--private-key-file <file>', "the App's .pem file")
  .option('--webhook-secret-file <file>', "a file that holds the App's webhook secret")
  .option('--webhook-url <url>', 'also check that webhooks go to this address, and that it accepts a ping')
  .option('--state <url>', 'a folder or s3://BUCKET?table=TABLE (default: .lockstep)')
  .addOption(kubeconfig)
  .action(run(async () => (await import('./commands/doctor.ts')).doctor));

export async function main(): Promise<void> {
  await program.parseAsync().catch(async (usage: CommanderError) => {
    process.exitCode = usage.exitCode;
    if (usage.exitCode !== 0 && process.argv.includes('--json'))
      (await import('./terminal.ts')).printFailure(usage, { json: true });
  });
}
