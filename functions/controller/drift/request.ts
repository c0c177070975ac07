import pMap from 'p-map';
import type { CorrectionRequest } from '../../store/corrections.ts';
import type { Using } from '../context.ts';

/** Only the apply function may write state, so whoever wants drift reverted leaves a request for the stack's correction job. */
export async function requestCorrections(
  { store, requeue }: Using<'store' | 'requeue'>,
  stacks: string[],
  { id, ...request }: CorrectionRequest & { id: string },
): Promise<void> {
  // A request that exists may hold a result which nobody has been told yet.
  await pMap(stacks, (stack) => store.corrections.write(`${stack}/${id}`, request, null), { concurrency: 16 });
  await requeue(stacks.map((stack) => ({ kind: 'correction', stack })));
}
