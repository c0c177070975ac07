import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Access } from '../sandbox/api.ts';
import { cliPath } from '../sandbox/cli.ts';
import { Folder } from '../sandbox/folder.ts';
import { tool } from '../sandbox/tools.ts';
import type { Copy } from './site.ts';
import type { Command } from './timing.ts';
import { applications, changed } from './workload.ts';

const thousands = (count: number) => count.toLocaleString('en');

export function lockstepPlan({ folder }: Copy, verdict = `Plan: ${changed} to update in 1 stack.`): Command {
  const succeeds = ({ stdout }) => stdout.trimEnd().endsWith(verdict);
  return { program: process.execPath, args: [cliPath, 'plan', folder.path], succeeds };
}

/** Like the others, it does not wait for rollouts. */
export function lockstepApply({ folder, size, revision }: Copy): Command {
  const done = revision ? `${changed} updated` : `${thousands(size)} created`;
  const succeeds = ({ status, stdout }) => status === 0 && stdout.includes(`: ${done};`);
  return { program: process.execPath, args: [cliPath, 'apply', folder.path, '--yes', '--no-wait'], succeeds };
}

export async function kubectlDiff({ folder }: Copy, ...flags: string[]): Promise<Command> {
  const succeeds = ({ status, stdout }) => status === 1 && stdout.match(/^\+\+\+ /gm)?.length === changed;
  return { program: await tool('kubectl'), args: ['diff', '--server-side', ...flags, '-f', folder.path], succeeds };
}

export async function kubectlApply({ folder }: Copy): Promise<Command> {
  return { program: await tool('kubectl'), args: ['apply', '--server-side', '-f', folder.path] };
}

function collectionOf({ apiVersion, kind, metadata }): string {
  const plural = `${kind.toLowerCase().replace(/y$/, 'ie')}s`;
  const group = apiVersion === 'v1' ? '/api/v1' : `/apis/${apiVersion}`;
  return `${group}/namespaces/${metadata.namespace}/${plural}`;
}

/** Its input is kept apart from the stack, where Lockstep would take it for a manifest. */
async function bareLoop(script: string, input: object): Promise<Command> {
  const folder = await Folder.create();
  await folder.write({ 'input.json': JSON.stringify(input) });
  const path = fileURLToPath(new URL(script, import.meta.url));
  return { program: process.execPath, args: [path, folder.file('input.json')] };
}

export function floorApply(copy: Copy, access: Access): Promise<Command> {
  const requests = applications(copy)
    .flat()
    .map((object) => ({ path: `${collectionOf(object)}/${object.metadata.name}`, body: JSON.stringify(object) }));
  return bareLoop('floor.js', { ...access, requests });
}

export async function bareListing(copy: Copy, access: Access): Promise<Command> {
  const paths = [...new Set(applications(copy).flat().map(collectionOf))];
  // The namespace also holds what the controllers put there.
  const succeeds = ({ stdout }) => Number(stdout) >= copy.size;
  return { ...(await bareLoop('listing.js', { ...access, paths })), succeeds };
}

/** Each object is one `kubectl_manifest`. */
export async function tofu(copy: Copy, access: Access, verb: 'init' | 'apply' | 'plan'): Promise<Command> {
  const resources = applications(copy)
    .flat()
    .map((object) => [
      `${object.kind}-${object.metadata.name}`,
      { yaml_body: JSON.stringify(object), wait_for_rollout: false },
    ]);
  const { server: host, ca, token } = access;
  await copy.folder.write({
    'main.tf.json': JSON.stringify({
      terraform: { required_providers: { kubectl: { source: 'registry.terraform.io/hashicorp/kubectl' } } },
      provider: { kubectl: { host, token, cluster_ca_certificate: ca, load_config_file: false } },
      resource: { kubectl_manifest: Object.fromEntries(resources) },
    }),
  });
  const program = await tool('tofu');
  const flags = { init: [`-plugin-dir=${join(dirname(program), '../plugins')}`], apply: ['-auto-approve'], plan: [] };
  return {
    program,
    args: [`-chdir=${copy.folder.path}`, verb, '-no-color', ...flags[verb]],
    env: { CHECKPOINT_DISABLE: '1' },
    succeeds: ({ status, stdout }) =>
      status === 0 && (verb !== 'plan' || stdout.includes(`0 to add, ${changed} to change`)),
  };
}
