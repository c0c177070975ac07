import type { Loose } from '../../sandbox/api.ts';
import { declaredBy, entryOf, hook, valueIn } from '../content.ts';
import { type Breach, type Evidence, short, stackOf } from './evidence.ts';
import type { Job } from './timeline.ts';

/** Judges one change that a correction has made to the cluster. A pause is judged as for any other write. */
export function* judgeCorrection(evidence: Evidence, job: Job, before: Loose, after: Loose): Iterable<Breach> {
  if (job.kind !== 'correction') return;
  const { timeline, approvals } = evidence;
  const { name } = (after ?? before).metadata;
  const what = `A correction of ${job.stack} has`;
  if (!after || after.metadata.deletionTimestamp)
    return yield { promise: 'unseen', message: `${what} deleted ${name}.` };
  if (name === hook) yield { promise: 'gates', message: `${what} run a hook.` };
  if (stackOf(before) && stackOf(before) !== job.stack && timeline.stretchesOf(name, job.startedAt).length <= 2)
    yield { promise: 'converges', message: `${what} taken ${name} from ${stackOf(before)}.` };

  const applied = timeline.contentAt(job.commit);
  // Taking over an object begins with a write that changes only who owns its fields.
  const isChanged = !before || valueIn(before) !== valueIn(after);
  if (isChanged && declaredBy(applied, job.stack)[name] !== valueIn(after))
    yield { promise: 'gates', message: `${what} written ${name} otherwise than ${short(job.commit)} declares it.` };
  if (entryOf(applied, job.stack).drift !== 'correct' && !approvals.wasAskedTo('apply', 0))
    yield { promise: 'gates', message: `${what} written ${name}, which nobody has asked for.` };
}
