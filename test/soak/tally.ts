import { type Fault, refuse, reset } from '../sandbox/faults.ts';
import type { NamedCall } from './calls.ts';
import type { World } from './world.ts';

export const faults = {
  '401': () => refuse(401),
  '403': () => refuse(403),
  '429': () => refuse(429),
  '500': () => refuse(500),
  'reset before': () => reset('before'),
  'reset after': () => reset('after'),
  'lands late': (world: World) => world.late,
  death: (world: World) => world.befall('kill'),
} satisfies Record<string, (world: World) => Fault>;
export type FaultName = keyof typeof faults;

/** Counts the faults that calls really met, and keeps what went wrong. */
export class Tally {
  readonly byFault: Record<string, Record<string, number>> = {};
  readonly breaches: string[] = [];
  /** The cases whose call the merge did not make this time. */
  readonly notMade: string[] = [];
  faults = 0;

  inject(world: World, fault: FaultName, { kind }: NamedCall): Fault {
    const [service] = kind.split(' ');
    this.byFault[fault] = { ...this.byFault[fault], [service]: (this.byFault[fault]?.[service] ?? 0) + 1 };
    this.faults++;
    return faults[fault](world);
  }

  /** False after a breach. */
  async judge(title: string, run: () => Promise<void>): Promise<boolean> {
    try {
      await run();
      return true;
    } catch (error) {
      this.breaches.push(`${title}: ${error.name === 'AssertionError' ? error.message : error.stack}`);
      console.error(this.breaches.at(-1));
      return false;
    }
  }
}
