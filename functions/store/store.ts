import type { Pause } from '../model/plan.ts';
import type { Blobs } from '../ports/blobs.ts';
import type { Clock } from '../ports/clock.ts';
import type { LeaseRecord, Leases } from '../ports/leases.ts';
import { branchCodec, inputPathsCodec } from './branch.ts';
import type { Codec } from './codec.ts';
import { Collection } from './collection.ts';
import { correctionCodec } from './corrections.ts';
import { dashboardCodec } from './dashboard.ts';
import { declaredObjectsCodec } from './declared-objects.ts';
import { Lease } from './lease.ts';
import { liveCodec } from './live.ts';
import { notifiedCodec, outboxCodec } from './notifications.ts';
import { approvalCodec, historyCodec, interventionsCodec, pauseCodec, progressCodec } from './progress.ts';
import { commitCodec, driftCodec, pullCodec, resyncCodec } from './reports.ts';
import { Schedule } from './schedule.ts';
import { handoverCodec, stateCodec } from './stack-state.ts';
import { writesCodec } from './writes.ts';

export interface Storage {
  blobs: Blobs;
  leases: Leases;
  clock: Clock;
  /** Names a key for people. */
  locate(key: string): string;
  /** The value of the CLI's --state that reaches a prefix. */
  urlOf(prefix: string): string;
}

/** The service's prefix ends in the repository's id, which a rename leaves alone. */
export function prefixOfRepository(id: number): string {
  return `repositories/${id}/`;
}

/** All documents under one prefix. docs/formats.md lists them. */
export class Store {
  readonly states;
  readonly pauses;
  readonly history;
  readonly progress;
  readonly approvals;
  readonly interventions;
  readonly handovers;
  readonly declaredObjects;
  readonly pulls;
  readonly commits;
  readonly drift;
  readonly live;
  readonly corrections;
  readonly notified;
  readonly outbox;
  readonly branch;
  readonly inputPaths;
  readonly resync;
  /** By owner, and shared with that owner's other repositories, as GitHub's limits are. */
  readonly writes;
  readonly dashboard;
  readonly schedule: Schedule;
  readonly clock: Clock;
  readonly url: string;
  readonly #leases: Leases;
  readonly #prefix: string;

  /** `prefix` is empty or ends in a slash. */
  constructor({ blobs, leases, clock, locate, urlOf }: Storage, prefix: string) {
    const collection = <Content extends object>(folder: string, codec: Codec<Content>, expires?: true) =>
      new Collection({ blobs, prefix: `${prefix}${folder}/`, locate, codec, expires });
    this.states = collection('state', stateCodec);
    this.pauses = collection('pauses', pauseCodec);
    this.history = collection('history', historyCodec);
    this.progress = collection('progress', progressCodec);
    this.approvals = collection('releases', approvalCodec);
    this.interventions = collection('interventions', interventionsCodec);
    this.handovers = collection('handovers', handoverCodec);
    this.declaredObjects = collection('outlines', declaredObjectsCodec, true);
    this.pulls = collection('pulls', pullCodec, true);
    this.commits = collection('commits', commitCodec, true);
    this.drift = collection('drift', driftCodec);
    this.live = collection('live', liveCodec);
    this.corrections = collection('corrections', correctionCodec);
    this.notified = collection('notified', notifiedCodec);
    this.outbox = collection('outbox', outboxCodec, true);
    this.branch = collection('branch', branchCodec).only('branch');
    this.inputPaths = collection('branch', inputPathsCodec).only('footprints');
    this.resync = collection('sweep', resyncCodec).only('pulls');
    this.dashboard = collection('dashboard', dashboardCodec).only('dashboard');
    this.writes = new Collection({ blobs, prefix: 'writes/', locate, codec: writesCodec });
    this.schedule = new Schedule(blobs, clock, prefix);
    this.clock = clock;
    this.url = urlOf(prefix);
    this.#leases = leases;
    this.#prefix = prefix;
  }

  /** A pause whose end has come counts as none. */
  async pauseOn(stack: string): Promise<Pause | undefined> {
    const pause = await this.pauses.read(stack);
    return pause?.until && Date.parse(pause.until) <= this.clock.now() ? undefined : pause;
  }

  leaseOn(stack: string, holderName: string): Lease {
    return new Lease(this.#leases, this.#leaseKey(stack), holderName, this.clock);
  }

  async leaseHolder(stack: string): Promise<LeaseRecord | undefined> {
    const record = await this.#leases.read(this.#leaseKey(stack));
    return record && record.expiresAt > this.clock.now() ? record : undefined;
  }

  #leaseKey(stack: string): string {
    return `${this.#prefix}leases/${stack}`;
  }
}
