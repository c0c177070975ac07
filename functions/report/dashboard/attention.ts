import { describeProblem } from '../../model/errors.ts';
import { groupsOf } from '../../model/group-by.ts';
import type { StackStatus } from '../../model/run.ts';
import { type Block, foldingList, type Section, share } from '../markdown/fit.ts';
import { heldList } from '../markdown/progress.ts';
import { code, commit, prose } from '../markdown/syntax.ts';
import { tally, visibleChanges } from '../outline.ts';
import { byUrgency } from '../status.ts';
import { riskHeading } from '../summary.ts';
import { clip, count, few, time } from '../text.ts';
import { headlineOf, wordingOf } from '../wording.ts';
import { type DashboardView, describeMerged, type StackRow } from './view.ts';

/** The pull request has the rest. */
const longestCause = 300;

/** Lists what waits for a person, the worst first. It names each status that it shows, and each held change. */
export function attentionSection({ stacks, driftIssues, invalid }: DashboardView): Section {
  const rows = new Map(stacks.map((row) => [row.status, row]));
  const stopped = byUrgency([...rows.keys()].filter(needsPerson)).flatMap((status) => rows.get(status) ?? []);
  const hasFailed = ({ status }: StackRow) => wordingOf(status).stage === 'failed';
  const drifted = groupsOf(
    stacks.filter(({ drift }) => drift),
    ({ status }) => status.cluster,
  );
  const items = [
    ...(invalid ? [invalidItem(invalid)] : []),
    ...stopped.filter(hasFailed).map(statusItem),
    ...stacks.filter((row) => !hasFailed(row)).flatMap(unhealthyItem),
    ...drifted.map(([first, ...more]) => driftItem([first, ...more], first.status.cluster, driftIssues)),
    ...stopped.filter((row) => !hasFailed(row)).map(statusItem),
  ];
  if (items.length === 0) return () => ({ text: '### Nothing needs a person' });
  const list = foldingList(
    '### Needs a person',
    items,
    (item) => item,
    (rest) => count(rest.length, 'more item'),
  );
  return share([
    { section: list, rank: 1, floor: 10_000 },
    { section: heldList(stopped.map(({ status }) => status)), rank: 0, floor: 6000 },
  ]);
}

export function needsPerson(status: StackStatus): boolean {
  const { stage } = wordingOf(status);
  return stage === 'failed' || stage === 'needs a person' || headlineOf(status) === 'suspended';
}

function item(lines: (string | false | undefined)[]): Block {
  return { text: `- ${lines.filter(Boolean).join('<br>')}` };
}

function cause(text: string | undefined): string | undefined {
  return text && prose(clip(text, longestCause));
}

function invalidItem({ commit: id, errors }: NonNullable<DashboardView['invalid']>): Block {
  const title = `**Nothing is applied at ${commit(id)}**, because its ${code('lockstep.yaml')} is not valid. Merge a fix.`;
  return item([title, cause(errors.map(describeProblem)[0])]);
}

function statusItem({ status, applied, waiting }: StackRow): Block {
  const { title, nextStep } = wordingOf(status);
  const merged = 'run' in status && status.run.commit === applied?.commit ? applied : waiting;
  const heading = `**${title} ${code(status.stack)}** on ${code(status.cluster)}${merged ? `: ${describeMerged(merged)}` : ''}`;
  const error = 'run' in status && cause(status.run.errors.map(describeProblem)[0]);
  return { ...item([heading, error, describePlan(status), nextStep?.(status, 'comment')]), named: [status] };
}

function describePlan(status: StackStatus): string | undefined {
  if (!('plan' in status && status.plan)) return undefined;
  if (status.plan.errors.length > 0) return `Its plan has ${count(status.plan.errors.length, 'error')}.`;
  const changes = visibleChanges([status.plan]);
  const risky = changes.filter(({ change }) => change.risks).length;
  return `Its plan: ${tally(changes) || 'no changes'}.${risky > 0 ? ` **⚠️ ${riskHeading(risky)}.**` : ''}`;
}

/** A stack can lose its health long after an apply that went well. */
function unhealthyItem({ status, seen }: StackRow): Block[] {
  if (seen?.health !== 'unhealthy') return [];
  const heading = `**Not healthy in ${code(status.stack)}** on ${code(status.cluster)}, at ${time(seen.seenAt)}`;
  return [item([heading, cause(seen.reason)])];
}

function driftItem(rows: StackRow[], cluster: string, issues: DashboardView['driftIssues']): Block {
  const names = few(rows, 5, ({ status }) => code(status.stack));
  const issue = issues.get(cluster);
  return item([
    `**Drift in ${names}** on ${code(cluster)}`,
    issue ? `#${issue} shows what changed, and what to do.` : '',
  ]);
}
