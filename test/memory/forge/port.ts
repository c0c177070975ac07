import { CommentRefused, type MergedChange, type Repository as Port } from '../../../functions/ports/forge.ts';
import type { PullRequest } from './pull-request.ts';
import type { Repository } from './repository.ts';

const app = { id: 1, login: 'lockstep[bot]' };
const writers = ['admin', 'writer'];

/** A repository in memory, as Lockstep sees it. */
export function portOf(repo: Repository): Port {
  const { history, records } = repo;
  const pullAt = (number: number) => repo.pulls.find((pull) => pull.number === number);
  function addComment(number: number, body: string) {
    if (pullAt(number)?.isLocked) throw new CommentRefused('The conversation is locked.');
    return repo.addComment(number, body, app.login, app.id);
  }
  const commentAt = (id: number) => records.comments.find((comment) => comment.id === id);
  const openIssue = (marker: string) =>
    records.issues.find(({ state, body }) => state === 'open' && body.startsWith(marker));

  return {
    id: repo.id,
    name: repo.fullName,
    tree: async (commit) => history.tree(commit),
    blob: async (id) => history.blobs.get(id),
    archive: async (_, tree) => new Map([...tree.values()].map(({ id }) => [id, history.blobs.get(id)])),

    branchTip: async (branch) => (branch === repo.defaultBranch ? repo.tip() : undefined),
    descends: async ({ from, to }) => history.ancestors(to).includes(from),
    mergeBase: async (base, head) => history.mergeBase(base, head),
    mergesBetween: async (_, from, to) => mergesBetween(repo, from, to),

    pullRequest: async (number) => describe(repo, pullAt(number)),
    openPullRequests: async () =>
      repo.pulls.filter(({ state }) => state === 'open').map((pull) => describe(repo, pull)),
    mergeGroups: async () =>
      repo.pulls.flatMap(({ state, queued }) => (state === 'open' && queued ? { ...queued } : [])),
    canWrite: async (login) => writers.includes(login),
    approvingReviews: async (number) =>
      [...new Map(pullAt(number).reviews.map((review) => [review.author, review])).values()]
        .filter(({ state, author }) => state === 'APPROVED' && !author.endsWith('[bot]'))
        .map(({ author, commit, at }) => ({ author, commit, at })),
    isInTeam: async (login, team) =>
      repo.appReadsTeams ? team === 'example/platform' && login === 'admin' : undefined,

    async readComment(id) {
      if (!commentAt(id)) return undefined;
      const { body, author, createdAt, updatedAt } = commentAt(id);
      return { id, body, author, createdAt, isBot: author.endsWith('[bot]'), edited: updatedAt !== createdAt };
    },
    commentsSince: async (time) =>
      records.comments
        .filter(({ updatedAt }) => updatedAt >= time)
        .map(({ id, number, body, author, createdAt, updatedAt }) => ({
          id,
          number,
          onIssue: !pullAt(number),
          author,
          body,
          isBot: author.endsWith('[bot]'),
          createdAt,
          updatedAt,
        })),
    async react(id, content) {
      const reactions = commentAt(id)?.reactions;
      if (!reactions?.some((reaction) => reaction.content === content)) reactions?.push({ content });
    },
    reply: async (number, body) => void addComment(number, body),
    async upsertComment(number, { marker, body: text, create = true }) {
      const body = marked(marker, text);
      const isOurs = (each) => each.number === number && each.appId && each.body.startsWith(marker);
      const comment = records.comments.find(isOurs) ?? (create && addComment(number, body));
      if (!comment) return undefined;
      if (comment.body !== body) Object.assign(comment, { body, updatedAt: repo.time() });
      return { id: comment.id, updatedAt: comment.updatedAt };
    },

    async startCheck({ name, commit, title, summary, rerun }) {
      const shown = {
        status: 'in_progress',
        conclusion: null,
        output: { title, summary },
        annotations: [],
        actions: [],
      };
      records.checks.push({ id: repo.nextId(), name, head_sha: commit, rerun, ...shown });
      return records.checks.at(-1).id;
    },
    async updateCheck(id, { conclusion, annotations = [], buttons = [], ...output }) {
      const check = records.checks.find((run) => run.id === id);
      Object.assign(check, { output, actions: buttons }, conclusion && { status: 'completed', conclusion });
      check.annotations.push(
        ...annotations.map(({ file, line = 1, message }) => ({ path: file, start_line: line, message })),
      );
    },
    checksOn: async (commit, name) =>
      records.checks
        .filter((run) => run.head_sha === commit && run.name === name)
        .map(({ id, status, rerun }) => ({ id, completed: status === 'completed', rerun }))
        .reverse(),

    deploymentsOf: async ({ commit, environment }) =>
      records.deployments
        .filter((each) => each.sha === commit && each.environment === environment)
        .map(({ id }) => ({ id })),
    async createDeployment({ commit: sha, environment }) {
      records.deployments.push({ id: repo.nextId(), sha, environment, statuses: [] });
      return records.deployments.at(-1).id;
    },
    async setDeploymentStatus(id, status) {
      records.deployments.find((each) => each.id === id).statuses.push(status);
    },

    async upsertIssue({ marker, title, body: text }) {
      if (!openIssue(marker))
        records.issues.push({ number: repo.nextNumber(), state: 'open', body: marker, appId: app.id });
      const [issue, body] = [openIssue(marker), marked(marker, text)];
      if (issue.body !== body || issue.title !== title) Object.assign(issue, { title, body, updatedAt: repo.time() });
      return issue.number;
    },
    async ownIssue(number) {
      const issue = records.issues.find((each) => each.number === number);
      return issue && { updatedAt: issue.updatedAt };
    },
    async closeIssue({ marker }) {
      Object.assign(openIssue(marker) ?? {}, { state: 'closed' });
    },
  };
}

function marked(marker: string, body: string): string {
  return body.startsWith(marker) ? body : `${marker}\n${body}`;
}

function describe({ defaultBranch }: Repository, { number, state, head, fromFork, author, merged }: PullRequest) {
  return {
    number,
    state,
    head,
    fromFork,
    author,
    baseBranch: defaultBranch,
    targetsDefaultBranch: true,
    mergedAt: merged?.at,
  };
}

function mergesBetween(repo: Repository, from: string | undefined, to: string): MergedChange[] {
  const ancestors = repo.history.ancestors(to);
  const commits = ancestors.slice(0, ancestors.includes(from) ? ancestors.indexOf(from) : 1).reverse();
  const isHidden = repo.hiddenLookups-- > 0;
  const changes = commits.map((commit) => {
    const { author, at } = repo.history.commits.get(commit);
    const { number, head, merged, autoMergeAt, reviews } =
      (!isHidden && repo.pulls.find(({ merged }) => merged?.commit === commit)) || {};
    if (!merged) return { commit, author, at, pull: undefined };
    const isApproval = (review) =>
      review.state === 'APPROVED' && writers.includes(review.author) && review.at <= merged.at;
    const decidedAt = autoMergeAt && [autoMergeAt, ...reviews.filter(isApproval).map(({ at }) => at)].sort().at(-1);
    return { commit, author, at, pull: { number, head, mergedAt: merged.at, mergedBy: merged.by, decidedAt } };
  });
  return changes.filter(({ pull }, index) => pull || index === changes.length - 1 || changes[index + 1].pull);
}
