import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdir, mkdtemp, readFile, rm } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { build, type Plugin } from 'esbuild';
import { Chance } from '../memory/chance.ts';
import { breaks } from './breaks.ts';
import type { Result, Script } from './history.ts';

const root = join(import.meta.dirname, '../..');
const faultsPerHistory = 500;

export function scriptsFor(seed: number, faults: number): Script[] {
  return Array.from({ length: Math.ceil(faults / faultsPerHistory) }, (_, index) => ({
    seed: new Chance(seed, index).between(0, 2 ** 32 - 1),
    faults: Math.min(faultsPerHistory, faults - index * faultsPerHistory),
  }));
}

interface Options {
  /** A key of `breaks`. */
  broken?: string;
  /** Goes on after a breach. */
  keepGoing?: boolean;
  /** Shortens each history with a breach, which takes about fifty more runs of it. */
  shrinks?: boolean;
  threads?: number;
}

/** Plays the histories up to the first with a breach. The results do not depend on how many threads share the work. */
export async function simulate(scripts: Script[], options: Options = {}): Promise<Result[]> {
  const { broken, keepGoing, shrinks, threads = availableParallelism() } = options;
  // The bundle must lie where it finds the project's packages.
  await mkdir(join(root, 'node_modules/.cache'), { recursive: true });
  const folder = await mkdtemp(join(root, 'node_modules/.cache/simulation-'));
  const results: Result[] = [];
  let [next, end] = [0, scripts.length];
  async function playOn(thread: Worker) {
    for (let index = next++; index < end; index = next++) {
      thread.postMessage(scripts[index]);
      [results[index]] = await once(thread, 'message');
      if (results[index].breach && !keepGoing) end = Math.min(end, index + 1);
    }
    await thread.terminate();
  }
  try {
    const outfile = join(folder, 'thread.mjs');
    await build({
      entryPoints: [join(import.meta.dirname, 'thread.ts')],
      outfile,
      bundle: true,
      packages: 'external',
      platform: 'node',
      format: 'esm',
      define: { LOCKSTEP_BUILD: '"simulation"' },
      plugins: broken ? [breaking(broken)] : [],
    });
    await Promise.all(
      Array.from({ length: Math.min(threads, end) }, () =>
        playOn(
          new Worker(outfile, {
            execArgv: [],
            workerData: { shrinks },
            resourceLimits: { maxYoungGenerationSizeMb: 192 },
          }),
        ),
      ),
    );
  } finally {
    await rm(folder, { recursive: true });
  }
  return results.slice(0, end);
}

export function summarize(results: Result[]) {
  const struck: Record<string, number> = {};
  for (const [kind, count] of results.flatMap((result) => Object.entries(result.struck)))
    struck[kind] = (struck[kind] ?? 0) + count;
  const digest = createHash('sha256')
    .update(results.map((result) => result.digest).join())
    .digest('hex');
  return { faults: Object.values(struck).reduce((sum, count) => sum + count, 0), struck, digest };
}

function breaking(name: string): Plugin {
  const { file, sound, broken } = breaks[name];
  return {
    name,
    setup: ({ onLoad }) =>
      onLoad({ filter: RegExp(`${file}$`) }, async ({ path }) => {
        const source = await readFile(path, 'utf8');
        if (!source.includes(sound)) throw new Error(`${file} has changed. Fit the break ${name} to it.`);
        return { contents: source.replace(sound, broken), loader: 'ts' };
      }),
  };
}
