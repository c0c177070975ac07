import { commentJson, issueJson } from './shapes.ts';
import { announce } from './webhooks.ts';
import { type Comment, findIssue, type Issue, nextId, nextNumber, Refusal, type Repo, timestamp } from './world.ts';

const LONGEST_BODY_BYTES = 262_144;

/** The refusal names characters, as GitHub's does, though bytes are counted. */
export function checkLength(body?: string | null) {
  if (Buffer.byteLength(body ?? '') > LONGEST_BODY_BYTES) {
    throw new Refusal(422, 'Validation Failed: body is too long (maximum is 65536 characters)');
  }
}

export function newIssue(repo: Repo, author: string, title: string, body: string | null = null): Issue {
  checkLength(body);
  const times = { createdAt: timestamp(), updatedAt: timestamp(), closedAt: null };
  return { id: nextId(), number: nextNumber(repo), author, title, body, labels: [], state: 'open', ...times };
}

export function setState(issue: Issue, state: Issue['state']) {
  Object.assign(issue, { state, updatedAt: timestamp(), closedAt: state === 'closed' ? timestamp() : null });
}

export function addComment(repo: Repo, issue: Issue, body: string, author: string, appId?: number) {
  checkComment(body);
  const times = { createdAt: timestamp(), updatedAt: timestamp() };
  const comment: Comment = { id: nextId(), number: issue.number, author, appId, body, reactions: [], ...times };
  repo.comments.push(comment);
  issue.updatedAt = timestamp();
  announceComment(repo, comment, author, { action: 'created' });
  return comment;
}

export function editComment(repo: Repo, comment: Comment, body: string, editor: string) {
  checkComment(body);
  const changes = { body: { from: comment.body } };
  Object.assign(comment, { body, updatedAt: timestamp(), editedAt: timestamp() });
  announceComment(repo, comment, editor, { action: 'edited', changes });
}

export function deleteComment(repo: Repo, comment: Comment, deleter: string) {
  repo.comments = repo.comments.filter((each) => each !== comment);
  announceComment(repo, comment, deleter, { action: 'deleted' });
}

function checkComment(body: string) {
  if (!body.trim()) throw new Refusal(422, 'Validation Failed: body cannot be blank');
  checkLength(body);
}

function announceComment(repo: Repo, comment: Comment, sender: string, fields: object) {
  const issue = findIssue(repo, comment.number);
  const subject = { issue: issueJson(repo, issue), comment: commentJson(repo, issue, comment) };
  announce(repo, 'issue_comment', sender, { ...fields, ...subject });
}
