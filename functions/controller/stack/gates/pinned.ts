import type { Gate } from './gate.ts';
import { daily } from './gate.ts';

export const pinned: Gate = {
  check: ({ pin }) => pin && { status: 'pinned', pin },
  stopsStarted: true,
  recheckMs: daily,
  inSync: true,
};
