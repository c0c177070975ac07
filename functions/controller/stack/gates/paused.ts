import type { Gate } from './gate.ts';
import { daily } from './gate.ts';

export const paused: Gate = {
  check({ pause, oldOwners }) {
    if (pause) return { status: 'paused', pause };
    const owner = oldOwners?.find((each) => each.pause);
    return owner?.pause && { status: 'paused', pause: owner.pause, of: owner.name };
  },
  stopsStarted: true,
  recheckMs: daily,
};
