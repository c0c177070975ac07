import { devNull } from 'node:os';
import { dirname, join } from 'node:path';
import { formatJson } from '../../functions/model/json.ts';
import type { Folder } from './folder.ts';
import { run } from './processes.ts';
import { tool } from './tools.ts';

/** Real OpenTofu in a folder, with the real providers and no registry. Its commands give their output, or throw. */
export async function openTofu(folder: Folder, kubeconfig: string) {
  const program = await tool('tofu');
  // The user's own settings could name another cluster or backend.
  const inherited = Object.keys(process.env).filter((name) => /^(KUBE|TF)_/.test(name));
  const env = {
    ...Object.fromEntries(inherited.map((name) => [name, undefined])),
    HOME: folder.path,
    KUBECONFIG: kubeconfig,
    KUBE_CONFIG_PATH: kubeconfig,
    CHECKPOINT_DISABLE: '1',
    TF_CLI_CONFIG_FILE: devNull,
    TF_CLI_ARGS: '-no-color',
  };
  const tofu = (...args: string[]) => run(program, [`-chdir=${folder.path}`, ...args], { env });
  await tofu('init', `-plugin-dir=${join(dirname(program), '..', 'plugins')}`);
  return tofu;
}

/** A state in format 4, for entries that no fixture has. */
export function stateOf(...resources: object[]): string {
  return formatJson({ version: 4, serial: 1, resources });
}

export function resource(address: string, attributes: object, instance: object = {}) {
  const [type, name] = address.split('.');
  return { mode: 'managed', type, name, instances: [{ attributes, ...instance }] };
}

export function kubectlManifest(name: string, object: object, attributes: object = {}, instance: object = {}) {
  return resource(`kubectl_manifest.${name}`, { yaml_body: formatJson(object), ...attributes }, instance);
}

/** For an instance, one of whose attributes is marked as sensitive. */
export function marking(...steps: string[]) {
  return { sensitive_attributes: [steps.map((value) => ({ type: 'get_attr', value }))] };
}
