import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';

export const cliPath = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

interface Options {
  env?: NodeJS.ProcessEnv;
  cwd?: string;
  /** What Node runs in place of the CLI. */
  program?: string[];
}

/** Starts the built CLI. `output` grows while it runs. */
export function startCli(args: string[], { env, cwd, program = [cliPath] }: Options = {}) {
  const child = spawn(process.execPath, [...program, ...args], {
    cwd,
    // Node would parse the machine's extra certificates at every start, and no server of the sandbox needs them.
    env: { ...process.env, NODE_EXTRA_CA_CERTS: undefined, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].setEncoding('utf8').on('data', (text) => {
      output[name] += text;
    });
  }
  const ended = once(child, 'close').then(([status]) => ({ status, ...output, json: () => JSON.parse(output.stdout) }));
  return { child, output, ended };
}

export function cli(args: string[], options?: Options) {
  return startCli(args, options).ended;
}
