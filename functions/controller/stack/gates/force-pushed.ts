import type { Gate } from './gate.ts';
import { daily } from './gate.ts';

/** A force-push can bring an older commit, or one that nobody reviewed. A manual stack needs an approval anyway. */
export const forcePushed: Gate = {
  check: ({ isForcePushed, isApproved, mode }) =>
    isForcePushed && !isApproved && mode !== 'manual' ? { status: 'rewritten' } : undefined,
  recheckMs: daily,
};
