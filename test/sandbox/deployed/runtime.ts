import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { chmod, cp, mkdir, readdir, readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { unzipSync } from 'fflate';
import type { Loose } from '../api.ts';
import { isolatedEnv } from '../environment.ts';
import { Folder } from '../folder.ts';
import { tool } from '../tools.ts';
import type { Template } from './template.ts';

const bootstrap = fileURLToPath(new URL('bootstrap.js', import.meta.url));

export type Runtime = Awaited<ReturnType<typeof startRuntime>>;

/** Runs one function of the template: its own asset, layers, variables and timeout, and nothing of this checkout. */
export async function startRuntime(template: Template, name: string, awsUrl: string, log: string[]) {
  const { Runtime, Code, Handler, Layers = [], Environment, Timeout } = template.lambda(name).Properties;
  if (Runtime !== 'nodejs24.x') throw new Error(`The sandbox has no ${Runtime}.`);
  const [opt, tmp] = await Promise.all([Folder.create(), Folder.create()]);
  await requireReadable(template.assetOf(Code));
  for (const { Ref } of Layers) await unpack(template.assetOf(template.json.Resources[Ref].Properties.Content), opt);

  const variables = Object.entries<string>(template.resolve(Environment.Variables));
  // The SDK sends to a queue's own URL, which must not lead past the recording.
  const localize = (value: string) =>
    value.replace(/^\/opt\//, `${opt.path}/`).replace(/^http:\/\/[^/]+(?=.*\.fifo$)/, awsUrl);
  const env = {
    ...isolatedEnv,
    ...Object.fromEntries(variables.map(([key, value]) => [key, localize(value)])),
    AWS_ENDPOINT_URL: awsUrl,
    LAMBDA_TASK_ROOT: template.assetOf(Code),
    _HANDLER: Handler,
  };
  const execPath = await tool('node');
  const [instances, idle]: ChildProcess[][] = [[], []];
  const temporaryFolders: string[] = [];

  async function coldStart() {
    // Each instance has a /tmp of its own, which outlives its invocations.
    const TMPDIR = tmp.file(String(temporaryFolders.length));
    temporaryFolders.push(TMPDIR);
    await mkdir(TMPDIR);
    const options = { execPath, execArgv: [], env: { ...env, TMPDIR }, cwd: env.LAMBDA_TASK_ROOT, silent: true };
    const instance = fork(bootstrap, options);
    instances.push(instance);
    for (const input of [instance.stdout, instance.stderr])
      createInterface({ input }).on('line', (line) => log.push(line));
    await nextMessage(instance);
    return instance;
  }

  function nextMessage(instance: ChildProcess): Promise<Loose> {
    return new Promise((resolve, reject) => {
      const died = () => reject(new Error(`${name} died:\n${log.slice(-20).join('\n')}`));
      instance.once('close', died).once('message', (message) => {
        instance.off('close', died);
        resolve(message);
      });
    });
  }

  return {
    env,
    instances,
    temporaryFolders,
    /** As on Lambda, an instance takes one event at a time, and is kept for the next. */
    async invoke(event: unknown): Promise<Loose> {
      const instance = idle.pop() ?? (await coldStart());
      instance.send({ event, deadline: Date.now() + Timeout * 1000 });
      const { result = null, error } = await nextMessage(instance);
      idle.push(instance);
      if (error) throw new Error(error);
      return result;
    },
    async stop() {
      await Promise.all(instances.map((instance) => instance.kill('SIGKILL') && once(instance, 'close')));
      await Promise.all([opt.remove(), tmp.remove()]);
    },
  };
}

/** The CDK zips each file with its mode, and Lambda runs as a user who owns none of them. */
export async function requireReadable(asset: string): Promise<void> {
  for (const name of await readdir(asset, { recursive: true })) {
    const entry = await stat(join(asset, name));
    if (entry.isFile() && !(entry.mode & 0o004)) throw new Error(`Lambda may not read ${join(asset, name)}.`);
  }
}

async function unpack(asset: string, opt: Folder): Promise<void> {
  if (!asset.endsWith('.zip')) return requireReadable(asset).then(() => cp(asset, opt.path, { recursive: true }));
  const files = unzipSync(await readFile(asset), { filter: ({ name }) => !name.endsWith('/') });
  await opt.write(files);
  for (const file of Object.keys(files)) await chmod(opt.file(file), 0o755);
}
