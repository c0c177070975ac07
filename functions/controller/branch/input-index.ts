import { hash } from 'node:crypto';
import manifest from '../../../package.json' with { type: 'json' };
import { type InputIndex, type InputPaths, inputPathsOf } from '../../manifests/touched.ts';
import type { Branch } from '../../store/branch.ts';
import type { JobContext } from '../context.ts';
import { findRevision, type Revision } from '../revisions.ts';

// The stored footprints only spare reading. They count if the branch names their digest, and else every stack is read.

/** The branch's last sound commit, with the footprints of its stacks, whichever deployment serves them. */
export async function inputIndexOf(context: JobContext, branch: Branch | undefined): Promise<InputIndex | undefined> {
  if (!branch?.lastValidCommit || !branch.inputPaths) return undefined;
  const [revision, stored] = await Promise.all([
    findRevision(context, branch.lastValidCommit),
    context.store.inputPaths.tryGet(),
  ]);
  const inputPaths = new Map(Object.entries(stored?.stacks ?? {}));
  return revision && digestOf(inputPaths) === branch.inputPaths ? { ...whole(revision), inputPaths } : undefined;
}

/** Stores the footprints of a new sound tip, unless they are the landmark's, and gives their digest. */
export async function updateInputIndex(
  { store }: JobContext,
  index: InputIndex | undefined,
  tip: Revision,
): Promise<string> {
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
  // Another release may find other inputs in the same files. An object puts names that are numbers first, as the stored one does.
  const text = JSON.stringify([manifest.version, Object.fromEntries(inputPaths)]);
  return hash('sha256', text, 'base64url');
}
