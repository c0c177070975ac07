import { noticeReply, overrideReply } from '../../report/replies.ts';
import { pinOn } from '../../stacks/pauses.ts';
import { pushesOf, targetOf, wasPushedBy } from '../../store/branch.ts';
import type { JobContext } from '../context.ts';
import { planInTime } from '../planning.ts';
import { approve } from '../stack/approvals.ts';
import { siblingsAtTip } from '../stack/siblings.ts';
import { scopeOfPull } from '../stack/status.ts';
import { openMerges, readStack } from '../stack/stored.ts';
import type { Invocation } from './command.ts';
import { mergeNotSeen } from './command.ts';
import { checkRights } from './rights.ts';

/** Lets one commit of one stack pass a freeze and `dependsOn`: the pull request's own, or on an issue the newest. */
export async function override(context: JobContext, invocation: Invocation, reason: string): Promise<string> {
  const { repo, store, revisions } = context;
  const { comment, pull, record, words } = invocation;
  const [name = '*'] = words;

  const stored = await readStack(context, name);
  const { branch, progress } = stored;
  const push = pull ? scopeOfPull(branch, pull, record.content)?.push : targetOf(branch, name);
  const refuse = (text: string) => noticeReply({ text, quoted: [name] });
  if (pull && !push) return mergeNotSeen();
  if (!branch || !push || !pushesOf(branch, name).includes(push)) return refuse('This change touches no stack named');
  const { refusal } = await checkRights(context, invocation, 'override', [name]);
  if (refusal) return refusal;

  const { last, finished } = progress.current;
  const { sequence, commit } = push;
  if (sequence <= (finished?.sequence ?? 0)) return refuse('This change is already applied in');
  if (
    sequence < Math.max(last?.sequence ?? 0, stored.approval?.sequence ?? 0) ||
    !(await repo.descends({ from: commit, to: branch.tip }))
  )
    return refuse('A later commit has taken over. Give the override on the newest pull request of');
  // A force-push can bring back an old merge, which a command on an issue does not mean.
  if (!wasPushedBy(pull ? push : { ...push, merges: [] }, comment.createdAt))
    return refuse('Something was merged after your command, and would go out too. Ask again to override');

  const pin = await pinOn(store, name);
  if (pin && sequence <= pin.over.sequence)
    return refuse('An override does not end a rollback. Give it again once someone has resumed');

  const { workspace } = await revisions.at(commit);
  const stacks = workspace.stacks.filter((stack) => stack.name === name);
  const plans = await planInTime(context, workspace, stacks, { siblings: () => siblingsAtTip(context, stored, push) });
  const by = comment.author;
  const override = { by, reason, at: comment.createdAt };
  await approve(context, by, [{ stack: name, sequence, commit, destructiveChanges: [], override }]);
  return overrideReply({ stack: name, commit, merges: openMerges(stored, push), plans });
}
