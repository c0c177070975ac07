import type { Freeze } from '../../functions/config/freezes.ts';
import type { Stack } from '../../functions/config/stacks.ts';
import type { NewFile } from './new-files.ts';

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
  /** What is worth knowing and does not change what is deployed. Each becomes a comment. */
  notes?: string[];
  /** Where its unit is declared. It becomes a comment. */
  origin?: string;
  /** The Kustomization, HelmRelease or Application that it comes from. Several stacks can share one. */
  unit?: { kind: string };
}

/** What looks deployable and got no stack. */
export interface LeftOut {
  path: string;
  reason: string;
}

export interface Findings {
  proposals: Proposal[];
  leftOut: LeftOut[];
  /** The controllers' objects that were found. One that only lists others is carried over with no stack. */
  units?: { kind: string }[];
  /** About the repository as a whole. */
  notes?: string[];
  freezes?: Freeze[];
  /** What the stacks need beside lockstep.yaml. */
  files?: NewFile[];
}
