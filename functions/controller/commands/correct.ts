import { matchesWildcard } from '../../model/field-pattern.ts';
import { noticeReply } from '../../report/replies.ts';
import { targetOf } from '../../store/branch.ts';
import type { Using } from '../context.ts';
import { requestCorrections } from '../drift/request.ts';
import type { Invocation } from './command.ts';
import { checkRights } from './rights.ts';

type Context = Using<'repo' | 'store' | 'settings' | 'requeue'>;

/** Of Lockstep's issues, all but the dashboard are about drift. One that is closed still takes the command. */
export async function isOnDriftIssue({ store }: Context, { pull, number }: Invocation): Promise<boolean> {
  return !pull && (await store.dashboard.tryGet())?.issue !== number;
}

/** On a drift issue, `/lockstep apply` only reverts drift. A pattern means the stacks in which the check found some. */
export async function correctOnIssue(context: Context, invocation: Invocation): Promise<string> {
  const [pattern = '*'] = invocation.words;
  const named = (await isOnBranch(context, pattern))
    ? [pattern]
    : (await driftedStacksOf(context, invocation.number)).filter((name) => matchesWildcard(pattern, name));
  if (named.length === 0) return noticeReply({ text: 'No stack that has drifted matches:', quoted: [pattern] });
  return correct(context, invocation, named);
}

async function driftedStacksOf({ store, settings }: Context, issue: number): Promise<string[]> {
  for (const key of settings.clusters.map(({ name }) => encodeURIComponent(name))) {
    if ((await store.drift.tryGet(key))?.issue !== issue) continue;
    return (await store.live.tryGet(key))?.stacks.flatMap(({ name, drift }) => (drift > 0 ? name : [])) ?? [];
  }
  return [];
}

export async function isOnBranch({ store }: Using<'store'>, stack: string): Promise<boolean> {
  return targetOf(await store.branch.read(), stack) !== undefined;
}

/** Each stack's correction job replies with what it did, so this gives only a refusal. */
export async function correct(context: Context, invocation: Invocation, stacks: string[]): Promise<string> {
  const { comment, number, options } = invocation;
  const { allowed, refusal } = await checkRights(context, invocation, 'revert drift in', stacks);
  const request = { id: String(comment.id), by: comment.author, override: options.override, number };
  await requestCorrections(context, allowed, request);
  return refusal;
}
