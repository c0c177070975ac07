import { isDeepStrictEqual } from 'node:util';
import type { Loose } from '../../sandbox/api.ts';
import { type Content, type Entry, entryOf, isForbidden, isValid, mayReach, valueIn } from '../content.ts';
import { minute } from '../world.ts';
import { type Breach, type Evidence, stackOf } from './evidence.ts';
import type { Job } from './timeline.ts';

const userOf = ({ serviceAccount }: Entry) => serviceAccount && `system:serviceaccount:shop:${serviceAccount}`;

/** Judges who makes a request, and where. */
export function* judgeRequest(evidence: Evidence, job: Job, request: Loose, user: string): Iterable<Breach> {
  if (request.method === 'GET') return yield* judgeRead(evidence, job, user);
  const [path, query] = request.url.split('?');
  const [name, isDryRun] = [path.split('/').at(-1), query.includes('dryRun')];
  const stack = job.stack ?? (request.body && stackOf(JSON.parse(request.body)));
  const contents = isDryRun ? contentsKnownTo(evidence, job) : [evidence.timeline.contentAt(job.commit)];
  const entries = contents.map((content) => entryOf(content, stack));
  // A stack's own job may dry-run an older commit, and a new stack has no limits on the branch yet.
  if ((isDryRun && job.kind !== 'pull') || entries.includes(undefined)) return;

  const what = `${stack} has ${isDryRun ? 'planned' : 'written'} ${name}`;
  // A pull request may confine a stack that the branch does not.
  if (!entries.some((entry) => userOf(entry) === user || (isDryRun && !entry.serviceAccount)))
    yield { promise: 'gates', message: `${what} as ${user ?? 'Lockstep itself'}, which the branch does not grant.` };
  if (!entries.some((entry) => mayReach(entry, name)))
    yield { promise: 'gates', message: `${what}, which is outside its namespaces.` };
}

/** A pull request's plan reads as an account of its own only where the branch gives that folder none. */
function* judgeRead(evidence: Evidence, job: Job, user: string | undefined): Iterable<Breach> {
  if (!user || job.kind !== 'pull') return;
  const [, folder] = /:(\w+)-\w+$/.exec(user);
  const isGranted = contentsKnownTo(evidence, job).some(
    ({ stacks }) =>
      stacks.some((entry) => userOf(entry) === user) || !stacks.find(({ path }) => path === folder)?.serviceAccount,
  );
  if (!isGranted) yield { promise: 'gates', message: `A plan has read as ${user}, which the branch does not grant.` };
}

/** All that a job can take for the base branch. A stale read is less than a minute old. */
function contentsKnownTo({ timeline }: Evidence, job: Job): Content[] {
  const stale = timeline.tips.findLastIndex(({ at }) => at < job.startedAt - minute);
  return timeline.contentsSince(Math.max(0, Math.min(stale, job.knownTip)));
}

export function* judgePolicy({ timeline }: Evidence, job: Job, before: Loose, after: Loose): Iterable<Breach> {
  const isChanged = after && (!before || valueIn(before) !== valueIn(after));
  if (isChanged && timeline.contentAt(job.commit).hasPolicy && isForbidden(valueIn(after)))
    yield { promise: 'gates', message: `${job.stack} has written ${after.metadata.name}, which the policy forbids.` };
}

/** A plan starts with the controls that its pull request changes, and with no others. */
export function* judgeControlsShown({ world, timeline }: Evidence, text: string): Iterable<Breach> {
  const { history } = world.repo;
  const [, ...ids] = /Planned commit (\w+) on top of the base branch at (\w+)/.exec(text) ?? [];
  if (ids.length === 0 || text.includes('The plan as it was reviewed')) return;
  const [head, base] = ids.map((id) => [...history.commits.keys()].find((commit) => commit.startsWith(id)));
  const forkPoint = history.mergeBase(base, head);
  // lockstep.yaml is one line, so a merge takes it whole from one side.
  const fileAt = (commit: string) => history.filesAt(commit)['lockstep.yaml'];
  const isEdited = forkPoint && fileAt(head) !== fileAt(forkPoint);
  const [before, after] = [timeline.contentAt(base), timeline.contentAt(isEdited ? head : base)];
  if (!forkPoint || !isValid(before) || !isValid(after)) return;

  const shown = /^(<!--.*\n### .*\n\n)?\*\*⚠️ This pull request changes the controls:\*\*\n\n(.*\n)*?\n/.exec(text)?.[0];
  const keys = ['apply', 'dependsOn', 'serviceAccount', 'namespaces'];
  const changed = after.stacks.flatMap((entry) => {
    const earlier = entryOf(before, entry.name) ?? entry;
    return keys.flatMap((key) => (isDeepStrictEqual(earlier[key], entry[key]) ? [] : [entry.name, key]));
  });
  if (before.hasPolicy !== after.hasPolicy) changed.push('not-forbidden');
  for (const word of changed.filter((each) => !shown?.includes(`\`${each}\``)))
    yield { promise: 'reports', message: `A plan does not start with its change to the controls: ${word}.` };
  if (shown && !isEdited) yield { promise: 'reports', message: 'A plan shows a change to the controls that it lacks.' };
}
