import type { Gate } from './gate.ts';

export const off: Gate = {
  check: ({ mode }) => (mode === 'off' ? { status: 'off' } : undefined),
  stopsStarted: true,
};
