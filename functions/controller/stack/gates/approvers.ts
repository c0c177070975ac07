import type { Gate } from './gate.ts';
import { daily } from './gate.ts';

export const approvers: Gate = {
  check: ({ unapproved }) => unapproved && { status: 'unapproved', ...unapproved },
  recheckMs: daily,
  inSync: true,
};
