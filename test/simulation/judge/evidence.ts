import type { Loose } from '../../sandbox/api.ts';
import type { World } from '../world.ts';
import type { Approvals } from './approvals.ts';
import type { Timeline } from './timeline.ts';

export const promises = {
  confirmed: 'State holds only what the API server confirmed',
  plans: 'Every plan reads the live cluster',
  orphans: 'Nothing is orphaned',
  oneWriter: 'One writer a stack',
  converges: 'Every merge converges',
  unseen: 'Nothing is destroyed unseen',
  emptyPlan: 'After a successful apply the plan is empty',
  secrets: 'No secret value leaves',
  health: 'Healthy is never a guess',
  gates: 'A gate holds until someone with the right opens it',
  reports: 'Every report says what is true',
};

export interface Breach {
  promise: keyof typeof promises;
  message: string;
}

/** All that a check may look at. */
export interface Evidence {
  world: World;
  timeline: Timeline;
  approvals: Approvals;
  /** By stack: the place in the timeline's tips of the last commit that it started, and the commits that it finished. */
  started: Map<string, number>;
  finished: Map<string, string[]>;
  /** By stack, when its present pause was stored. */
  pausedAt: Map<string, number>;
  /** By stack: the pin of a rollback that has started, and the commit that it has started in a freeze. */
  pins: Map<string, Loose>;
  overridden: Map<string, string>;
  /** As "STACK COMMIT", what history calls applied. As "STACK SEQUENCE", what `onFailure` has rolled back. */
  applied: Set<string>;
  rolledBack: Set<string>;
  /** The names of the objects that Lockstep has ever created. */
  created: Set<string>;
  /** The pull requests that Lockstep has asked about since they were merged. */
  seenMerged: Set<number>;
}

export const short = (commit: string) => commit.slice(0, 7);
export const ownerIdOf = (object) => object?.metadata.labels?.['lockstep.dev/owner'];
export const stackOf = (object) => object?.metadata.annotations?.['lockstep.dev/stack']?.split('@')[0];

/** Whether a stack's state names a live object, as confirmed or as pending. */
export function isKnownTo(state, { metadata }): boolean {
  return (
    state.objects.some(({ uid }) => uid === metadata.uid) || state.pending.some(({ name }) => name === metadata.name)
  );
}
