import type { Loose } from '../../sandbox/api.ts';
import { containers, declaredBy, entryOf, hook, stacksDeclaring } from '../content.ts';
import { type Breach, type Evidence, isKnownTo, ownerIdOf, stackOf } from './evidence.ts';
import type { Job } from './timeline.ts';

/** Judges one change that a worker has made to the cluster. `after` is undefined for a delete. */
export function* judgeClusterChange(evidence: Evidence, job: Job, before: Loose, after: Loose): Iterable<Breach> {
  const { world, timeline, approvals, created } = evidence;
  const { stack } = job;
  const { name, uid } = (after ?? before).metadata;
  // The job may know of any of these commits, so only what is wrong for all of them is a breach.
  const contents = timeline.contentsSince(job.knownTip);
  const isOnlyAnothers = (object: string) =>
    contents.every((content) => {
      const stacks = stacksDeclaring(content, object);
      return entryOf(content, stack) && stacks.length > 0 && !stacks.includes(stack);
    });

  const isReplaced = (object: string) => object === hook || object in declaredBy(timeline.contentAt(job.commit), stack);

  if (!stack) yield { promise: 'oneWriter', message: `A job without a lease has written ${name}.` };
  if (!before) created.add(name);

  if (!after || after.metadata.deletionTimestamp) {
    // A rollback approves undoing what Lockstep has done, but for what holds data.
    const isUndone =
      job.isRollback && !Object.values(containers).includes(name) && (created.has(name) || isReplaced(name));
    if (name !== hook && !isUndone && !approvals.isApproved(uid))
      yield {
        promise: 'unseen',
        message: `${stack} has deleted ${name}, and no writer was shown that and approved it.`,
      };
    const contained = Object.keys(containers).filter((each) => containers[each] === name && world.live(each));
    for (const object of [name, ...contained].filter((each) => !isReplaced(each) && isOnlyAnothers(each)))
      yield { promise: 'unseen', message: `${stack} has deleted ${object}, which another stack declares.` };
  } else if (!ownerIdOf(after)) {
    if (name !== 'kept' && !Object.values(containers).includes(name))
      yield { promise: 'orphans', message: `${stack} has let go of ${name}, which no other stack has adopted.` };
  } else if (stackOf(after) === stack) {
    if (isOnlyAnothers(name) && contents.every((content) => stacksDeclaring(content, name).includes(stackOf(before))))
      yield { promise: 'converges', message: `${stack} has taken ${name} back from ${stackOf(before)}.` };
    if (!isKnownTo(world.stored(`state/${stack}`), after))
      yield { promise: 'orphans', message: `${stack} has written ${name}, which is neither confirmed nor pending.` };
  }
}
