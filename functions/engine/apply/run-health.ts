import type { Problem } from '../../model/errors.ts';
import type { Health, HealthNote, HealthNotes } from '../../model/run.ts';

/** What waits have found, apart from the objects that are healthy. */
export interface HealthFindings {
  errors: Problem[];
  unknown: HealthNote[];
  suspended: HealthNote[];
}

interface Ending {
  waitForHealth: boolean;
  isInterrupted: boolean;
  /** Every step ran, and none failed. */
  isWhole: boolean;
}

export function healthOfRun(
  { errors, unknown, suspended }: HealthFindings,
  { waitForHealth, isInterrupted, isWhole }: Ending,
): { health: Health } & HealthNotes {
  if (errors.length > 0) return { health: 'unhealthy' };
  if (suspended.length > 0) return { health: 'progressing', suspended };
  if (waitForHealth && isInterrupted) return { health: 'progressing' };
  if (!waitForHealth || !isWhole) return { health: 'unknown' };
  return unknown.length > 0 ? { health: 'unknown', unknownHealth: unknown } : { health: 'healthy' };
}
