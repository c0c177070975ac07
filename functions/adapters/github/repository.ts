import type { Repository } from '../../ports/forge.ts';
import { checksOn, startCheck, updateCheck } from './checks.ts';
import type { Installation } from './client.ts';
import { commentsSince, react, readComment, reply, upsertComment } from './comments.ts';
import { branchTip, mergesBetween } from './commits.ts';
import { createDeployment, deploymentsOf, setDeploymentStatus } from './deployments.ts';
import { gitObjectsOf } from './git-objects.ts';
import { descends, mergeBase } from './history.ts';
import { closeIssue, ownIssue, upsertIssue } from './issues.ts';
import { approvingReviews, canWrite, isInTeam } from './people.ts';
import { mergeGroups, openPullRequests, pullRequest } from './pulls.ts';

export interface GitHubRepository extends Repository {
  /** The header with the repository's token, for a call to GitHub's API that is made by other means. */
  authorization(): Promise<string>;
}

export function repositoryOf(repo: Installation): GitHubRepository {
  return {
    id: repo.id,
    name: repo.name,
    authorization: () => repo.client.authorization(),
    ...gitObjectsOf(repo),
    branchTip: branchTip.bind(null, repo),
    descends: descends.bind(null, repo),
    mergeBase: mergeBase.bind(null, repo),
    mergesBetween: mergesBetween.bind(null, repo),
    pullRequest: pullRequest.bind(null, repo),
    openPullRequests: openPullRequests.bind(null, repo),
    mergeGroups: mergeGroups.bind(null, repo),
    canWrite: canWrite.bind(null, repo),
    approvingReviews: approvingReviews.bind(null, repo),
    isInTeam: isInTeam.bind(null, repo),
    readComment: readComment.bind(null, repo),
    commentsSince: commentsSince.bind(null, repo),
    react: react.bind(null, repo),
    reply: reply.bind(null, repo),
    upsertComment: upsertComment.bind(null, repo),
    startCheck: startCheck.bind(null, repo),
    updateCheck: updateCheck.bind(null, repo),
    checksOn: checksOn.bind(null, repo),
    deploymentsOf: deploymentsOf.bind(null, repo),
    createDeployment: createDeployment.bind(null, repo),
    setDeploymentStatus: setDeploymentStatus.bind(null, repo),
    upsertIssue: upsertIssue.bind(null, repo),
    closeIssue: closeIssue.bind(null, repo),
    ownIssue: ownIssue.bind(null, repo),
  };
}
