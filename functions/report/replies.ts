import { groupsOf } from '../model/group-by.ts';
import type { StackPlan } from '../model/plan.ts';
import type { Pin, StackStatus } from '../model/run.ts';
import { list, page, share } from './markdown/fit.ts';
import { hasFailed, planSection } from './markdown/plan.ts';
import type { ApproverList } from './markdown/problems.ts';
import { nameApprovers } from './markdown/problems.ts';
import { code, command, commit, prose, row } from './markdown/syntax.ts';
import { tally, visibleChanges } from './outline.ts';
import { count, few } from './text.ts';
import { wordingOf } from './wording.ts';

export function helpReply(table: Iterable<[verb: string, { usage?: string; description: string }]>): string {
  const commands = [...table].map(([verb, { usage, description }]) => [command(verb, usage), description]);
  return [
    [['Command', 'What it does'], [':--', ':--'], ...commands].map(row).join('\n'),
    'Write a command at the start of a line in a new comment. Only people with write access can give commands, and nothing unmerged is ever applied.',
  ].join('\n\n');
}

/** A sentence, followed by the names that it is about. Both are safe to fill with a user's words. */
export function noticeReply(notice: { text: string; quoted?: readonly string[] }): string {
  const { text, quoted = [] } = notice;
  return quoted.length > 0 ? `${prose(text)} ${few(quoted, 50, (name) => code(name))}` : prose(text);
}

/** Says why `/lockstep apply` left stacks out that it matched. Empty if it left none out. */
export function applyReply({ unseen, skipped }: { unseen: StackStatus[]; skipped: StackStatus[] }): string {
  const names = few(unseen, 50, ({ stack }) => code(stack));
  const reasons = list(
    'The command did not start these:',
    skipped,
    (status) => ({ text: `- ${wordingOf(status).nextStep?.(status, 'comment') ?? whyNoStep(status)}` }),
    (rest) => `Not shown here: ${count(rest.length, 'more stack')}.`,
  );
  const notShown = `In ${names}, something waits for approval that Lockstep has not shown in time for your command. Read its comment or the dashboard, and then ask again there.`;
  return page(share([unseen.length > 0 ? notShown : '', { section: reasons, rank: 0, floor: 0 }]), 'lockstep status')
    .text;
}

function whyNoStep({ stack, status }: StackStatus): string {
  if (status === 'off') return `${code(stack)} has ${code('apply: off')}, so it is only planned.`;
  return `${code(stack)} is ${status === 'applying' ? 'being applied' : 'queued'}. If it then waits for a person, ask again.`;
}

/** What the applies that follow a resume will do, above all to changes made by hand during the pause. */
export function resumeReply(plans: readonly StackPlan[]): string {
  const stacks = plans.map((plan) => ({ ...plan, pause: undefined }));
  const changes = visibleChanges(stacks);
  const resumed = `Resumed ${few(stacks, 10, ({ name }) => code(name))}.`;
  if (changes.length === 0 && !stacks.some(hasFailed)) return `${resumed} The cluster already matches the branch.`;
  const outlook = stacks.some(hasFailed) ? 'The plan has errors, so it is incomplete.' : `Next: ${tally(changes)}.`;
  return withPlans([`${resumed} ${outlook}`], stacks);
}

/** Empty if nothing was refused. */
export function forbiddenReply(verb: string, forbidden: readonly ({ stack: string } & ApproverList)[]): string {
  return groupsOf(forbidden, ({ approvers }) => approvers.join())
    .slice(0, 20)
    .map(
      (alike) =>
        `Only an approver can ${verb} ${few(alike, 20, ({ stack }) => code(stack))}. ${nameApprovers(alike[0])}`,
    )
    .join('\n\n');
}

/** All that goes out with an override: every merge that the stack has not applied, and the plan. */
export function overrideReply(override: {
  stack: string;
  commit: string;
  merges: readonly { commit: string; pull?: { number: number } }[];
  plans: readonly StackPlan[];
}): string {
  const { stack, merges, plans } = override;
  const carried = few(merges, 50, (merge) => (merge.pull ? `#${merge.pull.number}` : commit(merge.commit)));
  const intro = `${code(stack)} passes any freeze and ${code('dependsOn')} for commit ${commit(override.commit)}, and for no later one. What goes out with it: ${carried || 'no merge'}.`;
  return withPlans([intro], plans);
}

export interface Rollback {
  stack: string;
  pin: Pin;
  plans: readonly StackPlan[];
}

export function rollbackReply(rollbacks: readonly Rollback[], refusals: readonly string[]): string {
  const intros = groupsOf(rollbacks, ({ pin }) => pin.commit).map((alike) => {
    const [{ pin }] = alike;
    const hooks = pin.runsHooks ? '' : ' No hook runs.';
    return `Rolling ${few(alike, 20, ({ stack }) => code(stack))} back to ${commit(pin.commit)}.${hooks} A stack stays there until a commit changes its objects, or someone comments ${command('resume')} with its name.`;
  });
  const notes = [...refusals.slice(0, 20).map(prose), ...intros.slice(0, 20)];
  return withPlans(
    notes,
    rollbacks.flatMap(({ plans }) => plans),
  );
}

function withPlans(paragraphs: string[], stacks: readonly StackPlan[]): string {
  const plan = stacks.length > 0 ? [{ section: planSection({ stacks }, 'command'), rank: 0, floor: 0 }] : [];
  return page(share([...paragraphs, ...plan]), 'lockstep plan').text;
}
