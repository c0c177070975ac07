import type { Gate } from './gate.ts';
import { daily } from './gate.ts';

export const paused: Gate = {
  check: ({ pause }) => pause && { status: 'paused', pause },
  stopsStarted: true,
  recheckMs: daily,
};
