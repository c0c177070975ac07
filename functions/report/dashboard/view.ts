import type { Problem } from '../../model/errors.ts';
import type { SeenHealth, StackStatus } from '../../model/run.ts';
import { commit } from '../markdown/syntax.ts';

/** A commit of the branch, and the pull request that brought it. */
export interface Merged {
  commit: string;
  pull?: number;
}

export interface StackRow {
  status: StackStatus;
  /** Of the last run, however that ended. */
  applied?: Merged;
  /** The last healthy commit, if it is not that of the last run. */
  lastHealthy?: string;
  /** The newest commit that touches the stack, if the last run was not of it. */
  waiting?: Merged;
  seen?: SeenHealth;
  /** `outdatedSince`: they were read then, and the stack has been applied since. */
  images?: { names: string[]; outdatedSince?: string };
  /** How many objects have drifted. Absent until the drift check has followed the last apply. */
  drift?: number;
}

export interface DashboardView {
  /** In the order of lockstep.yaml. */
  stacks: StackRow[];
  /** The numbers of the open drift issues, by cluster. */
  driftIssues: ReadonlyMap<string, number>;
  /** The branch's tip, if its lockstep.yaml cannot be read. */
  invalid?: { commit: string; errors: Problem[] };
}

export function describeMerged(merged: Merged): string {
  return merged.pull ? `${commit(merged.commit)} #${merged.pull}` : commit(merged.commit);
}
