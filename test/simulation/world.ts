import { timings } from '../../functions/config/timings.ts';
import { resync } from '../../functions/controller/runtime/resync.ts';
import { loadCel } from '../../functions/scripting/load.ts';
import { VirtualClock } from '../memory/clock.ts';
import { Cluster } from '../memory/cluster/index.ts';
import { Repository } from '../memory/forge/repository.ts';
import { Service } from '../memory/service.ts';
import type { Loose } from '../sandbox/api.ts';
import { type Content, filesOf } from './content.ts';

// Loading takes real time, during which the virtual clock would run ahead.
await loadCel();

export const minute = 60_000;

export type Control = 'approvers' | 'freezes' | 'pauses' | 'rollback' | 'retired';

/** One repository, one cluster and the real service, which resyncs once a minute. */
export class World {
  readonly clock = new VirtualClock();
  readonly cluster = new Cluster(this.clock);
  readonly repo: Repository;
  readonly lockstep: Service;
  /** Those that people use in this history. */
  readonly controls: Set<Control>;
  readonly #parsed = new Map<string, { text: string; document: Loose }>();
  #resyncAt = 0;

  constructor(content: Content, controls: Set<Control>) {
    this.controls = controls;
    this.repo = new Repository(this.clock, filesOf(content));
    this.lockstep = new Service(this);
    const approvers = controls.has('approvers') ? ['admin'] : undefined;
    const notifications = { team: { type: 'slack', urlSecret: 'address' } };
    this.lockstep.configure({ clusters: [{ name: 'staging', approvers }], driftMinutes: 30, notifications });
  }

  async pass(ms: number): Promise<void> {
    const { clock, lockstep } = this;
    const end = clock.now() + ms;
    while (clock.now() < end) {
      if (clock.now() >= this.#resyncAt) {
        this.#resyncAt = clock.now() + timings.resyncEvery;
        void lockstep.invoke('resync', resync);
      }
      await lockstep.pass(Math.min(end, this.#resyncAt) - clock.now());
    }
  }

  /** A stored document as it is, without Lockstep's codecs. */
  stored(key: string) {
    const text = this.lockstep.blobs.stored.get(`repositories/${this.repo.id}/${key}.json`)?.text;
    if (text && this.#parsed.get(key)?.text !== text) this.#parsed.set(key, { text, document: JSON.parse(text) });
    return text && this.#parsed.get(key).document;
  }

  /** The stacks that have a document in a folder of the store. */
  namesIn(folder: string): string[] {
    const pattern = RegExp(`/${folder}/(\\w+)\\.json$`);
    return [...this.lockstep.blobs.stored.keys()].flatMap((key) => pattern.exec(key)?.[1] ?? []);
  }

  /** The stack's pause, unless it has ended. */
  pauseOn(stack: string) {
    const pause = this.stored(`pauses/${stack}`);
    return Date.parse(pause?.until) <= this.clock.now() ? undefined : pause;
  }

  /** The keys of the jobs in the schedule, with when each is due. */
  scheduled(): { kind: string; stack?: string; at: number; failures: number }[] {
    return [...this.lockstep.blobs.stored.keys()].flatMap((key) => {
      const [, job, at, failures] = /due\/v1\/(.*)\/(\d+)-\d+-(\d+)/.exec(key) ?? [];
      return job ? { ...JSON.parse(Buffer.from(job, 'base64url').toString()), at: +at, failures: +failures } : [];
    });
  }

  live(name: string) {
    return this.cluster.server.objects.all().find(({ metadata }) => metadata.name === name);
  }
}
