import { hash } from 'node:crypto';
import manifest from '../../../package.json' with { type: 'json' };
import { unless } from '../../adapters/github/errors.ts';
import { type Footprints, footprintsOf, type Landmark } from '../../manifests/touched.ts';
import type { Branch } from '../../store/branch.ts';
import type { Visit } from '../context.ts';
import { type Revision, revisionAt } from '../revisions.ts';

// The stored footprints only spare reading. They count if the branch names their digest, and else every stack is read.

/** The branch's last sound commit, with the footprints of its stacks, whichever deployment serves them. */
export async function landmarkOn(visit: Visit, branch: Branch | undefined): Promise<Landmark | undefined> {
  if (!branch?.soundTip || !branch.footprints) return undefined;
  const [revision, stored] = await Promise.all([
    unless([404, 422], revisionAt(visit, branch.soundTip)),
    visit.store.footprints.recall(),
  ]);
  const footprints = new Map(Object.entries(stored?.stacks ?? {}));
  return revision && digestOf(footprints) === branch.footprints ? { ...whole(revision), footprints } : undefined;
}

/** Stores the footprints of a new sound tip, unless they are the landmark's, and gives their digest. */
export async function moveLandmark({ store }: Visit, landmark: Landmark | undefined, tip: Revision): Promise<string> {
  const footprints = await footprintsOf(whole(tip), landmark);
  const digest = digestOf(footprints);
  if (!landmark || digest !== digestOf(landmark.footprints))
    await store.footprints.write({ stacks: Object.fromEntries(footprints) });
  return digest;
}

function whole({ checkout, stacks, foreign }: Revision) {
  return { checkout, stacks: [...stacks, ...foreign] };
}

function digestOf(footprints: Footprints): string {
  // Another release may find other inputs in the same files. An object puts names that are numbers first, as the stored one does.
  const text = JSON.stringify([manifest.version, Object.fromEntries(footprints)]);
  return hash('sha256', text, 'base64url');
}
