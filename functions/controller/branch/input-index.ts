import { hash } from 'node:crypto';
import { buildId } from '../../config/build.ts';
import { type InputIndex, type InputPaths, inputPathsOf } from '../../manifests/touched.ts';
import type { Branch } from '../../store/branch.ts';
import type { Store } from '../../store/store.ts';
import type { Using } from '../context.ts';
import type { Revision } from '../revisions.ts';

// Lockstep caches the paths that each stack reads, and skips a stack if a commit changes none of them. It trusts the
// cache only if the branch's document names its digest.

/** The branch's last valid commit, with the input paths of its stacks, whichever deployment serves them. */
export async function inputIndexOf(
  { revisions, store }: Using<'revisions' | 'store'>,
  branch: Branch | undefined,
): Promise<InputIndex | undefined> {
  if (!branch?.lastValidCommit || !branch.inputPaths) return undefined;
  const [revision, stored] = await Promise.all([revisions.find(branch.lastValidCommit), store.inputPaths.tryGet()]);
  const inputPaths = new Map(Object.entries(stored?.stacks ?? {}));
  return revision && digestOf(inputPaths) === branch.inputPaths ? { ...whole(revision), inputPaths } : undefined;
}

/** Stores the input paths of a new valid tip, unless the index has them already, and gives their digest. */
export async function updateInputIndex(store: Store, index: InputIndex | undefined, tip: Revision): Promise<string> {
  const inputPaths = await inputPathsOf(whole(tip), index);
  const digest = digestOf(inputPaths);
  if (!index || digest !== digestOf(index.inputPaths))
    await store.inputPaths.write({ stacks: Object.fromEntries(inputPaths) });
  return digest;
}

function whole({ checkout, stacks, foreign }: Revision) {
  return { checkout, stacks: [...stacks, ...foreign] };
}

function digestOf(inputPaths: InputPaths): string {
  // Another build may find other inputs in the same files. An object orders its keys as the stored document does.
  const text = JSON.stringify([buildId, Object.fromEntries(inputPaths)]);
  return hash('sha256', text, 'base64url');
}
