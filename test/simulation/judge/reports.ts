import { isDeepStrictEqual } from 'node:util';
import { declaredBy, isValid } from '../content.ts';
import { type Breach, type Evidence, short } from './evidence.ts';

/** What only an injected fault makes Lockstep say. */
export const transientCause = /injected|did not answer|rate limit|(?<!own )credential|cannot be reached|several tries/i;

/** Judges a comment or a check on a commit of the branch, as it is written. */
export function* judgeReport(evidence: Evidence, commit: string, text: string): Iterable<Breach> {
  const claims = [...text.matchAll(/^\| `(\w+)` \|.* Applied: .* \| Healthy \|$/gm)].map(([, stack]) => stack);
  for (const stack of claims)
    if (!isApplied(evidence, stack, commit))
      yield {
        promise: 'reports',
        message: `A report calls ${stack} applied and healthy at ${short(commit)}, and it is not.`,
      };
}

/** The stack has finished this commit, one that builds on it, or one that declares the same. */
export function isApplied({ world, timeline, finished }: Evidence, stack: string, commit: string): boolean {
  const { history } = world.repo;
  const declaredAt = (each: string) => declaredBy(timeline.contentAt(each), stack);
  return (finished.get(stack) ?? []).some(
    (done) => history.ancestors(done).includes(commit) || isDeepStrictEqual(declaredAt(done), declaredAt(commit)),
  );
}

/** Once faults have stopped, no report is left half way, and none blames a fault that is over. */
export function* judgeFinalReports(evidence: Evidence, isAllApplied: boolean): Iterable<Breach> {
  const { repo } = evidence.world;
  const breach = (message: string) => ({ promise: 'reports', message }) as const;
  const outdated = isAllApplied
    ? /^(Queued|Applying|Planning|Apply failed|Applied but|Held|Ready to|Paused|Waiting|Frozen|Roll)/
    : /^(Queued|Applying|Planning|Rolling)/;
  function* judge(where: string, title: string, whole: string) {
    // A 403 on an object's dry run is for a person to mend, so it stays in a plan until someone asks for another.
    const text = title.startsWith('Plan failed') ? whole.replaceAll('`: An injected fault gave 403', '') : whole;
    if (outdated.test(title) && !text.includes('`lockstep.yaml`')) yield breach(`${where} still says "${title}".`);
    else if (transientCause.test(text))
      yield breach(
        `${where} says "${title}", and still blames a fault: ${text.match(RegExp(`.*(${transientCause.source}).*`, 'i'))[0]}`,
      );
  }

  for (const pull of repo.pulls) {
    const comments = pull.comments().filter(({ body }) => body.startsWith('<!-- lockstep:comment'));
    const title = /Lockstep: (.*)/.exec(comments[0]?.body)?.[1];
    if (comments.length > 1) yield breach(`#${pull.number} has ${comments.length} comments with a plan.`);
    // Lockstep cannot learn of a merge whose webhook is lost, once a force-push has rewritten the branch.
    const isUnknowable = pull.merged && !evidence.seenMerged.has(pull.number) && evidence.timeline.wasForcePushed();
    if (title && pull.state !== 'closed' && !isUnknowable)
      yield* judge(`The comment on #${pull.number}`, title, comments[0].body.split('The plan as it was reviewed')[0]);
    if (pull.state !== 'open') continue;
    const [check] = pull.checks();
    if (check?.status !== 'completed' || check.conclusion === 'cancelled')
      yield breach(`The check of #${pull.number} is ${check?.conclusion ?? check?.status ?? 'missing'}.`);
    else yield* judge(`The check of #${pull.number}`, check.output.title, check.output.summary);
  }
  for (const { commit } of evidence.timeline.tips)
    for (const { output } of repo.checks(commit))
      yield* judge(`The check of ${short(commit)}`, output.title, output.summary ?? '');
  for (const { sha, statuses } of repo.records.deployments) {
    const state = statuses.at(-1)?.state;
    const isOver = isAllApplied ? ['success', 'inactive'].includes(state) : state !== 'in_progress';
    if (!isOver) yield breach(`The deployment of ${short(sha)} is still ${state}.`);
  }
  yield* judgeInvalidTip(evidence);
}

function* judgeInvalidTip({ world: { repo }, timeline }: Evidence): Iterable<Breach> {
  const [check] = repo.checks();
  const isCalledInvalid = check?.output.summary?.includes('| `lockstep.yaml` |') ?? false;
  if (isCalledInvalid === isValid(timeline.contentAt(repo.tip())))
    yield { promise: 'reports', message: `The tip's check is wrong about lockstep.yaml: "${check?.output.title}".` };
}
