import type { Gate } from './gate.ts';
import { daily } from './gate.ts';

export const invalid: Gate = {
  check: ({ errors }) => (errors.length > 0 ? { status: 'failed', errors } : undefined),
  recheckMs: daily,
};
