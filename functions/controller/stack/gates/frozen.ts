import type { Gate } from './gate.ts';
import { daily } from './gate.ts';

export const frozen: Gate = {
  check({ freeze, isUnderWay, oldOwners }) {
    if (freeze && !isUnderWay) return { status: 'frozen', ...freeze };
    // A run that may go on in its own freeze may also adopt from the stacks that share it.
    const owner = freeze ? undefined : oldOwners?.find((each) => each.freeze);
    return owner?.freeze && { status: 'frozen', ...owner.freeze, of: owner.name };
  },
  stopsStarted: true,
  isOverridable: true,
  recheckMs: daily,
  inSync: true,
};
