import type { Write } from '../../kubernetes/cluster.ts';
import { isStatusError, type StatusError } from '../../kubernetes/failures.ts';
import type { Declared } from '../declared.ts';
import type { Planning } from './request.ts';

/** Gives the server's StatusError as an answer too. It throws only if no answer came. */
export function dryRun({ cluster }: Planning, write: Write) {
  return cluster.preview(write).catch(keepStatusError);
}

export function keepStatusError(error: unknown): StatusError {
  if (isStatusError(error)) return error;
  throw error;
}

/** Why the server would refuse the object as a new one. It validates before it finds that the name is taken. */
export async function checkCreate(
  planning: Planning,
  { resource, object }: Pick<Declared, 'resource' | 'object'>,
): Promise<StatusError | undefined> {
  const answer = await dryRun(planning, { verb: 'create', resource, object });
  return isStatusError(answer) && answer.status !== 409 ? answer : undefined;
}
