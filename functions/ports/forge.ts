import { InputError } from '../model/errors.ts';
import type { JobKey } from '../model/job-key.ts';
import type { GitObjects } from './git-objects.ts';

/** Where repositories and their pull requests live. Times are the forge's own, in whole seconds, as ISO text. */
export interface Forge {
  /** The name is `owner/name`. A webhook's `installation` saves a cold worker a call, and a wrong one does no harm. */
  repository(name: string, installation?: number): Promise<Repository>;
  /** The last day's presses of a check's buttons, in all repositories, oldest first. They come from the webhook log. */
  recentClicks(): Promise<Click[]>;
}

export interface Click {
  id: string;
  /** With the name that its webhook gave. */
  repository: { id: number; name: string };
  wasDelivered: boolean;
  key: JobKey;
}

/** Lockstep cannot comment on the conversation, for example because it is locked. */
export class CommentRefused extends InputError {
  override readonly name = 'CommentRefused';
}

/** A call that fails throws a TransientError. What is merely absent gives undefined. */
export interface Repository extends GitObjects {
  /** Survives a rename. */
  id: number;
  /** It differs from the name that was asked for if the repository was renamed. */
  name: string;

  /** If this worker was told the `expected` tip no longer than `maxAgeMs` ago, it does not ask again. */
  branchTip(branch: string, expected?: { tip: string; maxAgeMs: number }): Promise<string | undefined>;
  /** Whether `to` is `from` or comes after it. */
  descends(range: { from: string; to: string }): Promise<boolean>;
  /** Undefined if the two commits share no history. */
  mergeBase(base: string, head: string): Promise<string | undefined>;
  /** What brought the branch from one commit to the other, oldest first. After a force-push, only what brought `to`. */
  mergesBetween(branch: string, from: string | undefined, to: string): Promise<MergedChange[]>;

  pullRequest(number: number): Promise<PullRequest>;
  openPullRequests(): Promise<PullRequest[]>;
  /** The commits that the branch's merge queue is waiting on. */
  mergeGroups(branch: string): Promise<{ commit: string; base: string }[]>;
  canWrite(login: string): Promise<boolean>;
  /** One for each person whose latest deciding review of the pull request is an approval. A bot is no person. */
  approvingReviews(number: number): Promise<ApprovingReview[]>;
  /** The team is `org/team`, and an invitation does not count. Undefined if Lockstep may not read teams. */
  isInTeam(login: string, team: string): Promise<boolean | undefined>;

  readComment(id: number): Promise<Comment | undefined>;
  /** The comments that were written or changed since then, oldest first. It is free to ask again with the same time. */
  commentsSince(time: string): Promise<ListedComment[]>;
  /** Does nothing if the comment is gone. */
  react(commentId: number, reaction: Reaction): Promise<void>;
  /** This and `upsertComment` may throw `CommentRefused`. */
  reply(number: number, body: string): Promise<void>;
  /** Keeps one comment of Lockstep's with this marker. Undefined if there is none and `create` is false. */
  upsertComment(number: number, comment: OwnComment): Promise<{ id: number; updatedAt: string } | undefined>;

  /** Gives the check's id. `onRepeat` runs before a request is sent again, since the first may still start a check. */
  startCheck(check: NewCheck, onRepeat?: () => Promise<void>): Promise<number>;
  updateCheck(id: number, update: CheckUpdate): Promise<void>;
  /** Lockstep's checks of this name on a commit, newest first. */
  checksOn(commit: string, name: string): Promise<CheckRun[]>;

  /** Only Lockstep's own. */
  deploymentsOf(deployment: Deployment): Promise<{ id: number }[]>;
  createDeployment(deployment: Deployment): Promise<number>;
  setDeploymentStatus(id: number, status: DeploymentStatus): Promise<void>;

  /** Keeps one open issue with this marker, and gives its number. Undefined where issues are turned off. */
  upsertIssue(issue: OwnIssue & { title: string; body: string }): Promise<number | undefined>;
  closeIssue(issue: OwnIssue): Promise<void>;
  /** Undefined unless Lockstep opened the issue. A comment on it counts as an update. */
  ownIssue(number: number): Promise<{ updatedAt: string } | undefined>;
}

/** One merged pull request, or one run of commits that were pushed directly. */
export interface MergedChange {
  /** The last commit that it put on the branch. */
  commit: string;
  /** Of that commit: a login, or a name where the forge knows no account. */
  author: string;
  at: string;
  pull?: {
    number: number;
    head: string;
    mergedAt: string;
    mergedBy?: string;
    /** If auto-merge or a merge queue merged it: when that was asked for, or when a writer later approved it. */
    decidedAt?: string;
  };
}

export interface PullRequest {
  number: number;
  state: 'open' | 'closed' | 'merged';
  head: string;
  /** Where merging it leads. For a stacked pull request that is the trunk, and not the layer below. */
  baseBranch: string;
  targetsDefaultBranch: boolean;
  /** How many comments it has. `openPullRequests` leaves this out. */
  comments?: number;
  fromFork: boolean;
  author: string;
  mergedAt?: string;
}

export interface ApprovingReview {
  author: string;
  /** The head that was approved. */
  commit: string;
  at: string;
}

export interface Comment {
  id: number;
  body: string;
  author: string;
  isBot: boolean;
  createdAt: string;
  edited: boolean;
}

export interface ListedComment extends Omit<Comment, 'edited'> {
  /** Of the pull request or the issue. */
  number: number;
  onIssue: boolean;
  updatedAt: string;
}

export type Reaction = 'eyes' | 'confused';

export interface OwnComment {
  /** An HTML comment that tells this comment from Lockstep's others. It is put before the body. */
  marker: string;
  body: string;
  /** Saves reading through all comments. */
  knownId?: number;
  /** Skips the read before the write. Set it if the known comment has another body, or if no comment exists. */
  isNews?: boolean;
  /** With false, only a comment that exists is edited. */
  create?: boolean;
}

export interface NewCheck {
  name: string;
  commit: string;
  title: string;
  summary?: string;
  /** The job that runs when a person asks to run the check again. */
  rerun: JobKey;
}

export interface CheckRun {
  id: number;
  completed: boolean;
  rerun: JobKey | undefined;
}

export interface CheckUpdate {
  /** Left out, the check is still in progress. */
  conclusion?: 'success' | 'failure' | 'action_required' | 'cancelled' | 'neutral';
  title: string;
  summary: string;
  text?: string;
  /** They are added to those that the check has. */
  annotations?: { file: string; line?: number; message: string }[];
  /** They replace the check's buttons, and show once it has a conclusion. An identifier takes 20 characters. */
  buttons?: { label: string; description: string; identifier: string }[];
}

export interface Deployment {
  commit: string;
  environment: string;
}

export interface DeploymentStatus {
  state: 'queued' | 'in_progress' | 'success' | 'failure' | 'inactive';
  description: string;
}

export interface OwnIssue {
  /** An HTML comment that tells this issue from Lockstep's others. It is put before the body. */
  marker: string;
  /** Saves reading through all open issues. */
  knownNumber?: number;
}

export interface Delivery {
  /** By lower-case name. */
  headers: Record<string, string | undefined>;
  body: string;
}

/** What a delivery from the forge turned out to be. `id` is the same when a delivery is repeated. */
type Webhook =
  | { is: 'unsigned' }
  | { is: 'malformed'; reason: string }
  | { is: 'irrelevant' }
  | { is: 'event'; id?: string; event: string; repository: string; installation?: number; keys: JobKey[] };

export type WebhookReader = (delivery: Delivery) => Promise<Webhook>;
