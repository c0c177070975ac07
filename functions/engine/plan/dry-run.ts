import type { Write } from '../../kubernetes/cluster.ts';
import { isRefusal, type Refusal } from '../../kubernetes/failures.ts';
import type { Declared } from '../declared.ts';
import type { Planning } from './request.ts';

/** A refusal is an answer too. Only a failure to get one throws. */
export function dryRun({ cluster }: Planning, write: Write) {
  return cluster.preview(write).catch(keepRefusal);
}

export function keepRefusal(error: unknown): Refusal {
  if (isRefusal(error)) return error;
  throw error;
}

/** Why the server would refuse the object as a new one. It validates before it finds that the name is taken. */
export async function checkCreate(
  planning: Planning,
  { resource, object }: Pick<Declared, 'resource' | 'object'>,
): Promise<Refusal | undefined> {
  const answer = await dryRun(planning, { verb: 'create', resource, object });
  return isRefusal(answer) && answer.status !== 409 ? answer : undefined;
}
