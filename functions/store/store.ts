import type { Clock } from '../config/timings.ts';
import type { Blobs, LeaseRecord, Leases } from '../ports/ports.ts';
import { branchFormat, footprintsFormat } from './branch.ts';
import type { Format } from './codec.ts';
import { Shelf } from './collection.ts';
import { outlinesFormat } from './declared-objects.ts';
import { Lease } from './lease.ts';
import { historyFormat, pauseFormat, progressFormat, releaseFormat } from './progress.ts';
import { commitFormat, driftFormat, pullFormat, sweepFormat } from './reports.ts';
import { Agenda } from './schedule.ts';
import { stateFormat } from './stack-state.ts';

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

/** All documents under one prefix. docs/state.md says who writes which. */
export class Store {
  readonly states;
  readonly pauses;
  readonly history;
  readonly progress;
  readonly releases;
  readonly outlines;
  readonly pulls;
  readonly commits;
  readonly drift;
  readonly branch;
  readonly footprints;
  readonly sweep;
  readonly agenda: Agenda;
  readonly clock: Clock;
  readonly url: string;
  readonly #leases: Leases;
  readonly #prefix: string;

  /** `prefix` is empty or ends in a slash. */
  constructor({ blobs, leases, clock, locate, urlOf }: Storage, prefix: string) {
    const shelf = <Content extends object>(folder: string, format: Format<Content>, expires?: true) =>
      new Shelf({ blobs, prefix: `${prefix}${folder}/`, locate, format, expires });
    this.states = shelf('state', stateFormat);
    this.pauses = shelf('pauses', pauseFormat);
    this.history = shelf('history', historyFormat);
    this.progress = shelf('progress', progressFormat);
    this.releases = shelf('releases', releaseFormat);
    this.outlines = shelf('outlines', outlinesFormat, true);
    this.pulls = shelf('pulls', pullFormat, true);
    this.commits = shelf('commits', commitFormat, true);
    this.drift = shelf('drift', driftFormat);
    this.branch = shelf('branch', branchFormat).only('branch');
    this.footprints = shelf('branch', footprintsFormat).only('footprints');
    this.sweep = shelf('sweep', sweepFormat).only('pulls');
    this.agenda = new Agenda(blobs, prefix);
    this.clock = clock;
    this.url = urlOf(prefix);
    this.#leases = leases;
    this.#prefix = prefix;
  }

  leaseOn(stack: string, holderName: string): Lease {
    return new Lease(this.#leases, this.#leaseKey(stack), holderName, this.clock);
  }

  async leaseHolder(stack: string): Promise<LeaseRecord | undefined> {
    const record = await this.#leases.read(this.#leaseKey(stack));
    return record && record.expiresAt > this.clock() ? record : undefined;
  }

  #leaseKey(stack: string): string {
    return `${this.#prefix}leases/${stack}`;
  }
}
