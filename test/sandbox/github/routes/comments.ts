import { addComment, deleteComment, editComment } from '../issues.ts';
import { userJson } from '../people.ts';
import { paginate, type Request, route } from '../route.ts';
import { commentJson } from '../shapes.ts';
import { findIssue, found, isPull, nextId, Refusal, timestamp } from '../world.ts';
import { admitToIssue } from './issues.ts';

const COMMENTS = '/repos/{owner}/{repo}/issues/{issue_number}/comments';
const COMMENT = '/repos/{owner}/{repo}/issues/comments/{comment_id}';

function commentOf(request: Request, level: 'read' | 'write') {
  const comment = found(request.repo.comments.find(({ id }) => id === Number(request.params.comment_id)));
  return { comment, issue: admitToIssue(request, level, comment.number) };
}

/** Anyone who can read may comment and react, but an App needs to write. */
const levelToSpeak = ({ caller }: Request) => (caller.app ? 'write' : 'read');

export const commentRoutes = [
  route('GET /repos/{owner}/{repo}/issues/comments', 'issues:read', (request) => {
    const { repo, query } = request;
    const comments = repo.comments.filter(({ updatedAt }) => updatedAt >= (query.since ?? ''));
    if (query.sort === 'updated') comments.sort((one, other) => one.updatedAt.localeCompare(other.updatedAt));
    if (query.sort && query.direction === 'desc') comments.reverse();
    return paginate(request, comments, (comment) => commentJson(repo, findIssue(repo, comment.number), comment));
  }),

  route(`GET ${COMMENTS}`, 'metadata:read', (request) => {
    const { repo, query } = request;
    const issue = admitToIssue(request, 'read');
    const since = query.since ? timestamp(Date.parse(query.since)) : '';
    const comments = repo.comments.filter(({ number, updatedAt }) => number === issue.number && updatedAt >= since);
    return paginate(request, comments, (comment) => commentJson(repo, issue, comment));
  }),

  route(`POST ${COMMENTS}`, 'metadata:read', (request) => {
    const { repo, caller, body } = request;
    const issue = admitToIssue(request, levelToSpeak(request));
    if (isPull(issue) && issue.isLocked && caller.app)
      throw new Refusal(403, 'Unable to create comment because issue is locked.');
    const comment = addComment(repo, issue, body.body, caller.login, caller.app?.id);
    return { status: 201, json: commentJson(repo, issue, comment) };
  }),

  route(`GET ${COMMENT}`, 'metadata:read', (request) => {
    const { issue, comment } = commentOf(request, 'read');
    return { json: commentJson(request.repo, issue, comment) };
  }),

  route(`PATCH ${COMMENT}`, 'metadata:read', (request) => {
    const { issue, comment } = commentOf(request, 'write');
    editComment(request.repo, comment, request.body.body, request.caller.login);
    return { json: commentJson(request.repo, issue, comment) };
  }),

  route(`DELETE ${COMMENT}`, 'metadata:read', (request) => {
    deleteComment(request.repo, commentOf(request, 'write').comment, request.caller.login);
    return { status: 204 };
  }),

  route(`GET ${COMMENT}/reactions`, 'metadata:read', (request) => {
    const { reactions } = commentOf(request, 'read').comment;
    const wanted = reactions.filter(({ content }) => content === (request.query.content ?? content));
    return paginate(request, wanted, reactionJson);
  }),

  route(`POST ${COMMENT}/reactions`, 'metadata:read', (request) => {
    const { reactions } = commentOf(request, levelToSpeak(request)).comment;
    const reaction = { id: nextId(), content: request.body.content, author: request.caller.login };
    const same = reactions.find(({ content, author }) => content === reaction.content && author === reaction.author);
    if (!same) reactions.push(reaction);
    return { status: same ? 200 : 201, json: reactionJson(same ?? reaction) };
  }),
];

function reactionJson({ id, content, author }) {
  return { id, content, user: userJson(author) };
}
