import { execFile } from 'node:child_process';
import { accessSync, constants } from 'node:fs';
import { mkdir, mkdtemp, readdir, realpath, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join, resolve, sep } from 'node:path';
import pMap from 'p-map';
import { InputError, TransientError } from '../../model/errors.ts';
import type { HelmArguments, RenderAnswer, Renderer, RenderRequest } from '../../ports/renderer.ts';

const timeoutSeconds = 120;
const outputMebibytes = 128;
const scratchPrefix = 'lockstep-render-';

/** Each is looked for on PATH unless it is given. */
interface Programs {
  kubectl?: string;
  helm?: string;
}

interface Command {
  program: string;
  args: string[];
}

/** Runs the real kustomize or Helm on a copy of the request's files. The caller has checked what those refer to. */
export function localRenderer(programs: Programs = {}): Renderer {
  return async (request) => {
    const scratch = await realpath(await mkdtemp(join(tmpdir(), scratchPrefix)));
    const root = join(scratch, 'files');
    try {
      const staged = [...request.files].map(([path, bytes]) => ({ path: inside(root, path), bytes }));
      const write = async ({ path, bytes }: (typeof staged)[number]) => {
        await mkdir(dirname(path), { recursive: true });
        await writeFile(path, bytes);
      };
      // Every write must have ended before the folder is wiped.
      await pMap(staged, write, { concurrency: 16, stopOnError: false });
      const answer = await run(commandFor(request, root, programs), scratch);
      if ('output' in answer) return answer;
      return {
        refusal: answer.refusal
          .replaceAll(root + sep, '')
          .replaceAll(root, '.')
          .replaceAll(scratch, '..'),
      };
    } finally {
      await rm(scratch, { recursive: true, force: true });
    }
  };
}

/** Removes the files of renders that were killed. Call it only where no other render shares the temporary folder. */
export async function wipeEarlierRenders(): Promise<void> {
  const names = (await readdir(tmpdir())).filter((name) => name.startsWith(scratchPrefix));
  await Promise.all(names.map((name) => rm(join(tmpdir(), name), { recursive: true, force: true })));
}

function inside(root: string, path: string): string {
  const full = resolve(root, path);
  if (full === root || full.startsWith(root + sep)) return full;
  throw new InputError({ file: path, message: 'This path leads out of the files to render.' });
}

function commandFor(request: RenderRequest, root: string, { kubectl, helm }: Programs): Command {
  const folder = inside(root, request.folder);
  if (request.tool === 'helm') {
    const program = helm ? resolve(helm) : findProgram('helm');
    if (!program) throw new TransientError('Rendering a chart needs helm. Put it on PATH.');
    return { program, args: ['template', ...helmFlags(request, root), '--', request.release, folder] };
  }
  const args = [folder, '--load-restrictor=LoadRestrictionsRootOnly'];
  const program = kubectl ? resolve(kubectl) : findProgram('kubectl');
  if (program) return { program, args: ['kustomize', ...args] };
  const kustomize = findProgram('kustomize');
  if (kustomize) return { program: kustomize, args: ['build', ...args] };
  throw new TransientError('Building a kustomization needs kubectl or kustomize. Put one of them on PATH.');
}

function helmFlags({ namespace, valuesFiles, includeCrds, capabilities }: HelmArguments, root: string): string[] {
  // Helm reads a flag that takes a list as CSV, where a comma would start another file or an address to fetch.
  const item = (text: string) => `"${text.replaceAll('"', '""')}"`;
  return [
    `--namespace=${namespace}`,
    `--include-crds=${includeCrds}`,
    ...valuesFiles.map((file) => `--values=${item(inside(root, file))}`),
    ...(capabilities.kubeVersion ? [`--kube-version=${capabilities.kubeVersion}`] : []),
    ...capabilities.apiVersions.map((version) => `--api-versions=${item(version)}`),
  ];
}

function findProgram(name: string): string | undefined {
  const folders = (process.env.PATH ?? '').split(delimiter).filter(Boolean);
  const extension = process.platform === 'win32' ? '.exe' : '';
  return folders.map((folder) => resolve(folder, name + extension)).find(isExecutable);
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

function run({ program, args }: Command, home: string): Promise<RenderAnswer> {
  const options = {
    cwd: home,
    // This PATH holds no git, helm or plugin, and Helm's folders and its kubeconfig are looked for below HOME.
    env: { HOME: home, TMPDIR: home, PATH: home },
    timeout: timeoutSeconds * 1000,
    killSignal: 'SIGKILL',
    maxBuffer: outputMebibytes * 1024 * 1024,
  } as const;
  return new Promise((answer, reject) => {
    execFile(program, args, options, (error, output, refusal) => {
      if (!error) answer({ output });
      else if (error.code === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER')
        answer({ refusal: `the output exceeds ${outputMebibytes} MiB` });
      else if (error.killed) answer({ refusal: `the build took more than ${timeoutSeconds} seconds` });
      else if (typeof error.code === 'number') answer({ refusal });
      // The error's message holds the tool's output, so it is no cause to keep.
      else reject(new TransientError(`${program} could not be run to its end (${error.code ?? error.signal}).`));
    });
  });
}
