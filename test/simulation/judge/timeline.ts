import type { Call, Worker } from '../../memory/worker.ts';
import type { Loose } from '../../sandbox/api.ts';
import { type Content, contentAt, isValid, mayReach, valueIn } from '../content.ts';
import type { World } from '../world.ts';

/** A stretch of time in which an object had one uid, value and readiness. */
export interface Stretch {
  uid: string;
  value: string;
  isReady: boolean;
  isTerminating: boolean;
  from: number;
  until: number;
}

/** What was so when a worker made its first call. */
export interface Job {
  /** Such as `pull` or `stack`. */
  kind: string;
  startedAt: number;
  /** The place in `tips` of the newest valid commit that Lockstep had stored. */
  knownTip: number;
  /** Set once it asks for a lease. */
  stack?: string;
  /** What it applies. */
  commit?: string;
  isRollback?: boolean;
  /** The stack had finished that commit, with nothing pending, when the job asked for the lease. */
  wasSettled?: boolean;
}

/** What has really happened in Git and in the cluster. It is kept without any of Lockstep's code. */
export class Timeline {
  /** Every commit that was the branch's tip, in order. A force-push can repeat one. */
  readonly tips: { commit: string; at: number }[] = [];
  /** The places of the commits that Lockstep has stored as the newest valid one. */
  readonly storedPlaces = new Set<number>();
  readonly #world: World;
  readonly #stretches = new Map<string, Stretch[]>();
  readonly #contents = new Map<string, Content>();
  readonly #jobs = new WeakMap<Worker, Job>();

  constructor(world: World) {
    this.#world = world;
    this.seeBranch();
  }

  seeBranch(): void {
    const { repo, clock } = this.#world;
    if (repo.tip() !== this.tips.at(-1)?.commit) this.tips.push({ commit: repo.tip(), at: clock.now() });
  }

  seeObject(name: string, object: Loose): void {
    const [stretches, now] = [this.stretchesOf(name), this.#world.clock.now()];
    if (stretches.at(-1)?.until > now) stretches.at(-1).until = now;
    if (!object) return;
    const [{ uid }, until] = [object.metadata, Number.POSITIVE_INFINITY];
    this.#stretches.set(name, [
      ...stretches,
      {
        uid,
        value: valueIn(object),
        isReady: isReady(object),
        isTerminating: Boolean(object.metadata.deletionTimestamp),
        from: now,
        until,
      },
    ]);
  }

  stretchesOf(name: string, since = 0): Stretch[] {
    return (this.#stretches.get(name) ?? []).filter(({ until }) => until >= since);
  }

  jobOf({ worker, name, args }: Call): Job {
    if (!this.#jobs.has(worker)) {
      const known = this.#world.stored('branch/branch')?.soundTip;
      const knownTip = Math.max(0, this.placeOf(known));
      this.#jobs.set(worker, { kind: worker.job, startedAt: this.#world.clock.now(), knownTip });
    }
    const job = this.#jobs.get(worker);
    const follow = ({ last, finished, rollback }: Loose = {}) => {
      [job.commit, job.isRollback] = [(rollback?.pin ?? last)?.commit, Boolean(rollback)];
      job.wasSettled &&= last && last.serial === finished?.serial;
    };
    if (name.endsWith('leases take')) {
      job.stack = args[0].split('/').at(-1);
      job.wasSettled = this.#world.stored(`state/${job.stack}`)?.pending.length === 0;
      follow(this.#world.stored(`progress/${job.stack}`));
    }
    if (name.includes('blobs put progress/')) follow(JSON.parse(args[1]));
    // A correction records no progress. It must keep to the commit that stands once it has its lease.
    if (job.kind === 'correction' && job.stack && name.includes('blobs get progress/')) {
      const { rollback, last, finished } = this.#world.stored(`progress/${job.stack}`);
      job.commit = (rollback?.pin ?? (last.isUndone ? finished : last))?.commit;
    }
    return job;
  }

  /** The commit's first place in `tips`, from a place on. */
  placeOf(commit: string, from = 0): number {
    return this.tips.findIndex((tip, place) => place >= from && tip.commit === commit);
  }

  contentAt(commit: string): Content {
    if (!this.#contents.has(commit)) this.#contents.set(commit, contentAt(this.#world.repo.history, commit));
    return this.#contents.get(commit);
  }

  contentAtPlace(place: number): Content {
    return this.contentAt(this.tips[place].commit);
  }

  /** A stack forgets an object that it may no longer reach, and so cannot take its owner labels off. */
  wasOutOfReach(stack: string, object: string): boolean {
    return this.contentsSince(0).some(({ stacks }) =>
      stacks.some((each) => each.name === stack && !mayReach(each, object)),
    );
  }

  wasForcePushed(): boolean {
    const { commits } = this.#world.repo.history;
    return this.tips.some(
      ({ commit }, place) => place > 0 && commits.get(commit).parent !== this.tips[place - 1].commit,
    );
  }

  /** What should be applied. While lockstep.yaml is invalid, that is the last valid commit that Lockstep has seen. */
  newest(): Content {
    const atTip = this.contentAt(this.#world.repo.tip());
    return isValid(atTip) ? atTip : this.contentAt(this.#world.stored('branch/branch').soundTip);
  }

  /** What the branch has declared from a place on. Lockstep applies nothing of an invalid lockstep.yaml. */
  contentsSince(place: number): Content[] {
    return this.tips
      .slice(place)
      .map(({ commit }) => this.contentAt(commit))
      .filter(isValid);
  }
}

function isReady({ kind, metadata, status }: Loose): boolean {
  if (kind === 'Job') return status?.conditions?.[0].type === 'Complete';
  return kind !== 'Deployment' || (status?.observedGeneration === metadata.generation && status.availableReplicas > 0);
}
