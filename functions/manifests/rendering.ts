import type { Problem } from '../model/errors.ts';
import type { Manifest } from '../model/object.ts';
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
}

export interface Tools {
  renderer: Renderer;
  fetcher: Fetcher;
  repositories: RemoteRepositories;
  /** Without it, encrypted values are left empty, with a warning. */
  keyring?: Keyring;
  /** Asked only for a chart. Without it, Helm's own defaults count. */
  target?(): Promise<ClusterApis>;
}
