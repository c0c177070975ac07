import type { Loose } from '../../sandbox/api.ts';
import { type Breach, type Evidence, short } from './evidence.ts';

const breach = (message: string) => ({ promise: 'reports', message: `The receiver ${message}.` }) as const;
const saysFinished = ({ event, cause }: Loose) =>
  event === 'applied' || event === 'rolled-back' || (event === 'recovered' && !cause.includes('drift check'));

/** What the one receiver has been told. It drops an event whose id it knows, as a real one is asked to. */
export class Receiver {
  readonly #events = new Map<string, Loose>();
  readonly #evidence: Evidence;

  constructor(evidence: Evidence) {
    this.#evidence = evidence;
  }

  /** Nothing is called applied that was not, and a commit is called so only once each time that it is applied. */
  *judgeMessage(notification: Loose): Iterable<Breach> {
    const { finished, timeline } = this.#evidence;
    for (const told of notification.events ?? [notification]) {
      const { id, event, stack, commit } = told;
      this.#events.set(id, told);
      if (saysFinished(told) && !finished.get(stack)?.includes(commit))
        yield breach(`is told that ${stack} has finished ${short(commit)}, and it has not`);
      const toldOf = (name: string) => this.#about(stack).filter((each) => each.event === name);
      const times = toldOf('applied').filter((each) => each.commit === commit).length;
      const arrivals = timeline.tips.filter((tip) => tip.commit === commit).length;
      const wasEverPinned = this.#evidence.world.stored(`interventions/${stack}`) !== undefined;
      if (event === 'applied' && times > arrivals && !wasEverPinned)
        yield breach(`is told ${times} times that ${stack} has applied ${short(commit)}`);
    }
  }

  /** Once everything is applied, the receiver knows that, and nothing waits in the outbox. */
  *judgeOutcome(): Iterable<Breach> {
    const { world, timeline } = this.#evidence;
    for (const { name } of timeline.newest().stacks) {
      const commit = world.stored(`progress/${name}`)?.finished?.commit;
      if (commit && !this.#about(name).some((told) => saysFinished(told) && told.commit === commit))
        yield breach(`was never told that ${name} has finished ${short(commit)}`);
    }
    const left = [...world.lockstep.blobs.stored.keys()].find((key) => key.includes('/outbox/'));
    if (left) yield breach(`has not got ${left}`);
  }

  #about(stack: string): Loose[] {
    return [...this.#events.values()].filter((told) => told.stack === stack);
  }
}
