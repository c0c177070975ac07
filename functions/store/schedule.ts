import { randomBytes } from 'node:crypto';
import type { Blobs } from '../ports/ports.ts';
import { type Subject, subject } from './job.ts';

export interface Due {
  at: number;
  /** Since when the subject has been waiting to be done. */
  since: number;
  /** Tries in a row that failed or died. */
  failures: number;
}

export interface Marker extends Due {
  subject: Subject;
  key: string;
}

/**
 * What is due, and when. A marker says everything in its key, so one list finds all of them. Markers are only added and
 * deleted, never changed, so a worker that deletes those it saw cannot lose one that was added meanwhile.
 */
export class Agenda {
  readonly #blobs: Blobs;
  readonly #prefix: string;

  constructor(blobs: Blobs, prefix: string) {
    this.#blobs = blobs;
    this.#prefix = `${prefix}due/v1/`;
  }

  async add(subject: Subject, due: Due): Promise<Marker> {
    const name = [due.at, due.since, due.failures].map(Math.round).join('-');
    const key = `${this.#folderOf(subject)}${name}-${randomBytes(4).toString('hex')}`;
    await this.#blobs.put(key, '');
    return { ...due, subject, key };
  }

  /** Makes a subject due at once, however often it has failed. */
  wake(subject: Subject, now: number): Promise<Marker> {
    return this.add(subject, { at: now, since: now, failures: 0 });
  }

  async list(subject?: Subject): Promise<Marker[]> {
    const keys = await this.#blobs.list(subject ? this.#folderOf(subject) : this.#prefix);
    return keys.flatMap((key) => this.#parse(key) ?? []);
  }

  /** The stacks that are not known to be at their newest commit. */
  async unsettledStacks(): Promise<Set<string>> {
    return new Set((await this.list()).flatMap(({ subject }) => (subject.kind === 'stack' ? subject.stack : [])));
  }

  async remove(markers: Marker[]): Promise<void> {
    await Promise.all(markers.map(({ key }) => this.#blobs.delete(key)));
  }

  #folderOf(about: Subject): string {
    // Parsing puts the keys in one order.
    return `${this.#prefix}${Buffer.from(JSON.stringify(subject.parse(about))).toString('base64url')}/`;
  }

  // A key that a newer Lockstep wrote is left for it.
  #parse(key: string): Marker | undefined {
    const [, about = '', at, since, failures] =
      /^([\w-]+)\/(\d+)-(\d+)-(\d+)-\w+$/.exec(key.slice(this.#prefix.length)) ?? [];
    try {
      const parsed = subject.parse(JSON.parse(Buffer.from(about, 'base64url').toString()));
      return { subject: parsed, key, at: Number(at), since: Number(since), failures: Number(failures) };
    } catch {
      return undefined;
    }
  }
}
