import type { Stack } from '../../functions/config/stacks.ts';

export type Settings = Partial<Omit<Stack, 'name' | 'path' | 'cluster' | 'apply'>>;

/** One stack, or with `*` in its path several, that `init` would write. Any way of finding stacks ends in these. */
export interface Proposal {
  name: string;
  path: string;
  cluster: string;
  /** Why this cluster. It becomes a comment. */
  clusterReason: string;
  /** By default off. */
  apply?: Stack['apply'];
  settings?: Settings;
  /** What Argo CD or Flux does here and the stack does not, each with what to do. */
  gaps?: string[];
}

/** What looks deployable and got no stack. */
export interface LeftOut {
  path: string;
  reason: string;
}

export interface Findings {
  proposals: Proposal[];
  leftOut: LeftOut[];
}
