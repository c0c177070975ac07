import { latestRuns } from '../../functions/stacks/history.ts';
import { cli } from '../sandbox/cli.ts';
import { stacksFile, yaml } from '../sandbox/manifests.ts';
import { test as base } from './fixtures.ts';

/** lockstep.yaml with these stacks, and any other keys. */
export const entries = (stacks, more = {}) => ({
  'lockstep.yaml': stacksFile('shop', ...stacks) + (Object.keys(more).length > 0 ? yaml(more) : ''),
});

export const live = { name: 'live', cluster: 'production' };

export const guarded = (...approvers: string[]) => ({
  driftMinutes: 0,
  clusters: [{ name: 'staging' }, { name: 'production', approvers }],
});

export const test = base.extend<{
  lastRun(stack: string): Promise<object>;
  /** Runs the CLI on a copy of what the service has stored. */
  terminal(...args: string[]): ReturnType<typeof cli>;
}>({
  lastRun: ({ lockstep }, use) => use(async (stack) => (await latestRuns(lockstep.store, [stack], 1))[0]),
  terminal: ({ lockstep, folder }, use) =>
    use(async (...args) => {
      await folder.write(Object.fromEntries([...lockstep.blobs.stored].map(([key, { text }]) => [key, text])));
      return cli([...args, '--state', folder.file('repositories/1')], { cwd: folder.path });
    }),
});
