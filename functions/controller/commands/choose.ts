import type { Stack } from '../../config/stacks.ts';
import { matchesWildcard } from '../../model/field-pattern.ts';
import { plannedStacks } from '../../model/pull-request-plan.ts';
import { noticeReply } from '../../report/replies.ts';
import type { Workspace } from '../../stacks/workspace.ts';
import type { Using } from '../context.ts';
import { scopeOfPull } from '../stack/status.ts';
import type { Invocation } from './command.ts';
import { nameAStack } from './command.ts';

/** The stacks of the branch that the command names, or else those that the pull request touches. */
export async function chooseTargets(
  { store, revisions }: Using<'store' | 'revisions'>,
  { pull, record, words: [pattern] }: Invocation,
): Promise<{ workspace: Workspace; stacks: Stack[] } | { reply: string }> {
  if (!pull && !pattern) return { reply: nameAStack() };
  const branch = await store.branch.read();
  const workspace = (await revisions.find(branch?.lastValidCommit))?.workspace;
  const merged = (pull && scopeOfPull(branch, pull, record.content)?.stacks) ?? [];
  const touched = new Set([...merged, ...plannedStacks(record.content.plan)].map(({ name }) => name));
  const isChosen = ({ name }: Stack) => (pattern ? matchesWildcard(pattern, name) : touched.has(name));
  if (workspace?.stacks.some(isChosen)) return { workspace, stacks: workspace.stacks.filter(isChosen) };
  const reply = pattern
    ? noticeReply({ text: 'No stack on the branch matches:', quoted: [pattern] })
    : noticeReply({ text: 'This pull request touches no stack of the branch. Name one after the command.' });
  return { reply };
}
