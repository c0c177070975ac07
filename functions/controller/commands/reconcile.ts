import pMap from 'p-map';
import type { Stack } from '../../config/stacks.ts';
import { matchesWildcard } from '../../model/field-pattern.ts';
import type { Comment, PullRequest } from '../../ports/forge.ts';
import { helpReply, noticeReply, resumeReply } from '../../report/replies.ts';
import { resumeStacks } from '../../stacks/resume.ts';
import type { Workspace } from '../../stacks/workspace.ts';
import { Damaged, TooNew } from '../../store/codec.ts';
import type { Versioned } from '../../store/collection.ts';
import type { PullRecord } from '../../store/reports.ts';
import { enqueue, type JobContext, type Next, requeueStacks } from '../context.ts';
import { positionsOfPull } from '../publish/comment.ts';
import { planningSignal, revisionAt, withOutOfSync, workspaceOf } from '../revisions.ts';
import { approval, retriable } from '../stack/status.ts';
import { acknowledge, answer } from './outbox.ts';
import { type Command, commandsIn } from './parse.ts';

const mostRemembered = 50;

interface Order {
  context: JobContext;
  comment: Comment;
  pull: PullRequest;
  record: Versioned<PullRecord>;
  words: string[];
}

/** Gives the reply, where the reaction is not answer enough. */
type Handler = (order: Order) => Promise<string | undefined>;

export async function handleComment(context: JobContext, number: number, commentId: number): Promise<Next> {
  const { repo, store, settings } = context;
  const [comment, pull, record] = await Promise.all([
    repo.readComment(commentId),
    repo.pullRequest(number),
    store.pulls.edit(String(number), {}),
  ]);
  if (!comment) return undefined;
  const { handled = [], outbox } = record.content;
  if (outbox && commentId in outbox)
    return answer(context, number, commentId, record, acknowledge(context, commentId, 'eyes'));
  // Anyone with write access can edit someone else's comment, so an edited one says nothing about its author's wish.
  if (comment.isBot || comment.edited || handled.includes(commentId) || pull.baseBranch !== settings.branch)
    return undefined;
  const commands = commandsIn(comment.body);
  if (commands.length === 0) return undefined;
  if (!(await repo.canWrite(comment.author))) return acknowledge(context, commentId, 'confused');

  // A pause must not wait for its receipt, or fail with it.
  const receipt = acknowledge(context, commentId, 'eyes');
  const replies = [];
  for (const command of commands)
    replies.push(await handlerOf(command)({ context, comment, pull, record, words: command.words }));
  await record.save({
    handled: [...handled, commentId].slice(-mostRemembered),
    outbox: { ...outbox, [commentId]: replies.filter(Boolean).join('\n\n') },
  });
  return answer(context, number, commentId, record, receipt);
}

function handlerOf({ verb, words }: Command): Handler {
  // In "apply web but not db" the other words matter, so they are not passed over.
  if (['apply', 'resume'].includes(verb) && words.length > 1)
    return async () =>
      noticeReply({ text: 'Name one stack, or a pattern with *, and not:', quoted: [words.join(' ')] });
  const handler = new Map(Object.entries({ plan: planAgain, apply, pause, resume })).get(verb);
  const unknown = verb === 'help' ? '' : `${noticeReply({ text: 'There is no such command:', quoted: [verb] })}\n\n`;
  return handler ?? (async () => unknown + helpReply());
}

const planAgain: Handler = async ({ context, comment, pull, record }) => {
  if (pull.state !== 'open') return noticeReply({ text: 'Only an open pull request is planned.' });
  const { plan, namedAt } = record.content;
  if (pull.fromFork && (plan?.head !== pull.head || plan.outcome === 'fork')) {
    // A comment names no commit, and a push can land between the command and this job.
    if (plan?.head !== pull.head || !namedAt || isAfter(namedAt, comment)) {
      await enqueue(context, [{ kind: 'pull', number: pull.number }]);
      return noticeReply({
        text: 'The fork has a commit that you may not have seen. Read it, and then ask again:',
        quoted: [pull.head],
      });
    }
    await record.save({ permitted: pull.head });
  }
  await enqueue(context, [{ kind: 'pull', number: pull.number, replan: true }]);
  return undefined;
};

const apply: Handler = async ({ context, comment, pull, record, words: [pattern = '*'] }) => {
  if (pull.state !== 'merged')
    return noticeReply({ text: 'Lockstep applies only what is merged. Merge this pull request to apply it.' });
  const pendingApprovals = (record.content.pendingApprovals ?? []).filter(({ stack }) =>
    matchesWildcard(pattern, stack),
  );
  const unseen = pendingApprovals.filter(({ at }) => isAfter(at, comment));
  const retries = retriable(await positionsOfPull(context, pull, record.content)).filter((stack) =>
    matchesWildcard(pattern, stack),
  );
  await approval(
    context,
    pendingApprovals.filter((pendingApproval) => !unseen.includes(pendingApproval)),
  );
  await requeueStacks(context, retries);

  if (unseen.length > 0) {
    return noticeReply({
      text: 'What is on show changed after your command. Read it, and then ask again for:',
      quoted: unseen.map(({ stack }) => stack),
    });
  }
  const isIdle = pendingApprovals.length + retries.length === 0;
  if (!isIdle) return undefined;
  const nothing = 'Nothing here is failed, held or ready to apply by hand';
  return noticeReply(pattern === '*' ? { text: `${nothing}.` } : { text: `${nothing} in`, quoted: [pattern] });
};

const pause: Handler = async (order) => {
  const { context, comment, pull, words } = order;
  const chosen = await choose(order);
  if (!chosen) return noStackReply(order);
  const reason = words.slice(1).join(' ') || `Asked for on pull request ${pull.number}`;
  const write = async ({ name }: Stack) => {
    // It is dated by its comment, so that commands which are carried out late keep their order.
    if (!(await isPausedAfter(order, name)))
      await context.store.pauses.write(name, { by: comment.author, reason, at: comment.createdAt });
  };
  await pMap(chosen.stacks, write, { concurrency: 16 });
  return noticeReply({
    text: 'Paused, so planned but not applied until resumed:',
    quoted: chosen.stacks.map(({ name }) => name),
  });
};

const resume: Handler = async (order) => {
  const { context } = order;
  const chosen = await choose(order);
  if (!chosen) return noStackReply(order);
  const pausedNames = await context.store.pauses.names();
  const paused = chosen.stacks.filter(({ name }) => pausedNames.includes(name));
  if (paused.length === 0) return noticeReply({ text: 'Not paused:', quoted: chosen.stacks.map(({ name }) => name) });

  const { workspace } = chosen;
  const plans = await workspace.plan(paused, {
    outOfSync: withOutOfSync(context, workspace, []),
    signal: planningSignal(context),
  });
  const isNewer = await pMap(plans, ({ name }) => isPausedAfter(order, name), { concurrency: 16 });
  const resumed = plans.filter((_, index) => !isNewer[index]);
  const kept = plans.filter((_, index) => isNewer[index]).map(({ name }) => name);
  await resumeStacks(
    context.store,
    resumed.map(({ name }) => name),
  );
  await enqueue(
    context,
    resumed.map(({ name }) => ({ kind: 'stack', stack: name })),
    true,
  );
  const text = 'Paused after your command, so not resumed. Ask again to resume:';
  return [kept.length > 0 && noticeReply({ text, quoted: kept }), resumed.length > 0 && resumeReply(resumed)]
    .filter(Boolean)
    .join('\n\n');
};

async function isPausedAfter({ context, comment }: Order, stack: string): Promise<boolean> {
  const pause = await context.store.pauses.read(stack).catch((error) => {
    // These commands are the way out of a pause that does not open.
    if (!(error instanceof Damaged || error instanceof TooNew)) throw error;
  });
  return pause ? isAfter(pause.at, comment) : false;
}

/** The stacks of the branch that the command names, or else those that the pull request touches. */
async function choose({
  context,
  pull,
  record,
  words: [pattern],
}: Order): Promise<{ workspace: Workspace; stacks: Stack[] } | undefined> {
  const commit = (await context.store.branch.read())?.lastValidCommit;
  if (!commit) return undefined;
  const workspace = workspaceOf(context, await revisionAt(context, commit));
  const { plan } = record.content;
  const merged = (await positionsOfPull(context, pull, record.content)).map(({ progress }) => progress.stack);
  const touched = new Set([...merged, ...(plan?.outcome === 'planned' ? plan.stacks.map(({ name }) => name) : [])]);
  const stacks = workspace.stacks.filter(({ name }) => (pattern ? matchesWildcard(pattern, name) : touched.has(name)));
  return stacks.length > 0 ? { workspace, stacks } : undefined;
}

function noStackReply({ words: [pattern] }: Order): string {
  return pattern
    ? noticeReply({ text: 'No stack on the branch matches:', quoted: [pattern] })
    : noticeReply({ text: 'This pull request touches no stack of the branch. Name one after the command.' });
}

function isAfter(time: string, { createdAt }: Comment): boolean {
  return Date.parse(time) > Date.parse(createdAt);
}
