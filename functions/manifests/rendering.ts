import type { Problem } from '../model/errors.ts';
import type { KubeObject, Manifest } from '../model/object.ts';
import type { RemoteRepositories } from '../model/remote.ts';
import type { Keyring } from '../ports/keyring.ts';
import type { Renderer } from '../ports/renderer.ts';
import type { ClusterApis } from './helm/capabilities.ts';
import type { Fetcher } from './remote/fetcher.ts';

export interface Rendering {
  /** If there are errors, these are only the valid ones, and not all that the stack declares. */
  manifests: Manifest[];
  errors: Problem[];
  warnings: string[];
  folderGone?: true;
  /** The names of the objects that were rendered, and that the stack's `omit` leaves out. */
  omitted?: KubeObject[];
  /** Whether a text holds a value of a Secret that a chart looked up, or of an encrypted values file. */
  quotesSecret?(text: string): boolean;
}

/** A rendering that is yet to be searched for random fields. */
export interface UncheckedRendering extends Rendering {
  /** The manifests of a second rendering, if that may differ. */
  again?: Manifest[];
}

export function objectsOf({ manifests }: Pick<Rendering, 'manifests'>): KubeObject[] {
  return manifests.map(({ object }) => object);
}

/** The arguments of a chart's `lookup`. An empty name asks for a list, and an empty namespace for all. */
export interface LookupRequest {
  apiVersion: string;
  kind: string;
  namespace: string;
  name: string;
}

export interface ClusterLookups {
  /** Undefined if Lockstep may not read there. */
  find(request: LookupRequest): Promise<KubeObject[] | undefined>;
  /** Whether Lockstep has applied this object for the stack. */
  isApplied(object: KubeObject): Promise<boolean>;
  /** The patterns that get true answers. In a pull request, those of `helm.lookup` that the base branch has too. */
  trusted: string[];
}

export interface Tools {
  renderer: Renderer;
  fetcher: Fetcher;
  repositories: RemoteRepositories;
  /** Without it, encrypted values are left empty, with a warning. */
  keyring?: Keyring;
  /** Asked only for a chart. Without it, Helm's own defaults count. */
  target?(): Promise<ClusterApis>;
  /** Without it, a chart's `lookup` finds nothing. */
  lookups?: ClusterLookups;
}
