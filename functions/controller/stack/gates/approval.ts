import type { Gate } from './gate.ts';
import { daily } from './gate.ts';

export const approval: Gate = {
  check: ({ mode, isApproved }) => (mode === 'manual' && !isApproved ? { status: 'manual' } : undefined),
  recheckMs: daily,
  inSync: true,
};
