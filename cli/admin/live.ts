import pMap from 'p-map';
import { stacksFileName } from '../../functions/config/stacks.ts';
import type { Live } from '../../functions/engine/health/live.ts';
import { InputError, problemsOf } from '../../functions/model/errors.ts';
import { type FolderOptions, openFolder } from '../../functions/wiring/local.ts';
import { progressLog } from '../terminal.ts';
import type { StackSummary } from './status.ts';

/** `live` is null for a stack that has nothing applied, or whose cluster could not be read. */
export type LiveSummary = StackSummary & { live?: Live | null };

/** Asks each stack's cluster. One that cannot be read is that stack's error, and hides no other. */
export async function withLive(folder: string, options: FolderOptions, stacks: StackSummary[]): Promise<LiveSummary[]> {
  const { workspace, hasStacksFile } = await openFolder(folder, { ...options, stack: undefined }, progressLog);

  async function ask(summary: StackSummary): Promise<LiveSummary> {
    const { name, errors } = summary;
    // Without lockstep.yaml a folder is one stack, under whatever name it was applied.
    const stack = hasStacksFile ? workspace.find(name) : workspace.stacks.map((sole) => ({ ...sole, name }))[0];
    try {
      if (!stack)
        throw new InputError(
          `The ${stacksFileName} in ${folder} does not declare it, so its cluster is unknown. Run this in a checkout of the branch.`,
        );
      return { ...summary, live: (await workspace.live(stack)) ?? null };
    } catch (error) {
      return { ...summary, live: null, errors: [...problemsOf(error), ...errors], isReadable: false };
    }
  }
  return pMap(stacks, ask, { concurrency: 8 });
}
