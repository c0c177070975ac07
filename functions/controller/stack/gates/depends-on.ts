import type { Gate } from './gate.ts';

export const dependsOn: Gate = {
  check: ({ waitingFor }) => (waitingFor.length > 0 ? { status: 'waiting', on: waitingFor } : undefined),
  isOverridable: true,
  recheckMs: 5 * 60_000,
};
