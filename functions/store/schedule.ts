import type { JobKey } from '../model/job-key.ts';
import type { Blobs } from '../ports/blobs.ts';
import type { Clock } from '../ports/clock.ts';
import { storedJobKey, toStoredKey } from './job.ts';

export interface Due {
  at: number;
  /** Since when the work has been waiting. */
  since: number;
  /** Attempts in a row that failed or died. */
  failures: number;
}

export interface ScheduleEntry extends Due {
  key: JobKey;
  /** The name of the empty blob that stores the entry. */
  blob: string;
}

/**
 * Which jobs are due, and when. An entry's name holds all of it, so one list reads the whole schedule. Entries are only
 * added and deleted, never changed, so a worker that deletes those it saw cannot lose one that was added meanwhile.
 */
export class Schedule {
  readonly #blobs: Blobs;
  readonly #clock: Clock;
  readonly #prefix: string;

  constructor(blobs: Blobs, clock: Clock, prefix: string) {
    this.#blobs = blobs;
    this.#clock = clock;
    this.#prefix = `${prefix}due/v1/`;
  }

  async add(key: JobKey, due: Due): Promise<ScheduleEntry> {
    const name = [due.at, due.since, due.failures].map(Math.round).join('-');
    const blob = `${this.#folderOf(key)}${name}-${this.#clock.randomId().slice(0, 8)}`;
    await this.#blobs.put(blob, '');
    return { ...due, key, blob };
  }

  /** Makes a job due, however often it has failed. Until then it does not count as waiting. */
  makeDue(key: JobKey, at = this.#clock.now()): Promise<ScheduleEntry> {
    return this.add(key, { at, since: at, failures: 0 });
  }

  async list(key?: JobKey): Promise<ScheduleEntry[]> {
    const blobs = await this.#blobs.list(key ? this.#folderOf(key) : this.#prefix);
    return blobs.flatMap((blob) => this.#parse(blob) ?? []);
  }

  /** The stacks that are not known to be at their newest commit. */
  async outOfSyncStacks(): Promise<Set<string>> {
    return new Set((await this.list()).flatMap(({ key }) => (key.kind === 'stack' ? key.stack : [])));
  }

  async remove(entries: ScheduleEntry[]): Promise<void> {
    await Promise.all(entries.map(({ blob }) => this.#blobs.delete(blob)));
  }

  #folderOf(key: JobKey): string {
    return `${this.#prefix}${Buffer.from(JSON.stringify(toStoredKey(key))).toString('base64url')}/`;
  }

  // An entry that a newer Lockstep wrote is left for it.
  #parse(blob: string): ScheduleEntry | undefined {
    const [, folder = '', at, since, failures] =
      /^([\w-]+)\/(\d+)-(\d+)-(\d+)-\w+$/.exec(blob.slice(this.#prefix.length)) ?? [];
    try {
      const key = storedJobKey.parse(JSON.parse(Buffer.from(folder, 'base64url').toString()));
      return { key, blob, at: Number(at), since: Number(since), failures: Number(failures) };
    } catch {
      return undefined;
    }
  }
}
