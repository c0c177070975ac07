import { answerRender, renderEvent } from '../adapters/aws/payloads.ts';
import { localRenderer, wipeEarlierRenders } from '../adapters/local/renderer.ts';
import { variables } from '../config/variables.ts';

const given = variables.render.parse(process.env);
const renderer = localRenderer({ kubectl: given.LOCKSTEP_KUBECTL, helm: given.LOCKSTEP_HELM });

export async function handler(event: unknown) {
  // Lambda keeps /tmp after a timeout or a crash, and the next stack may be another repository's.
  await wipeEarlierRenders();
  return answerRender(renderer, renderEvent.parse(event));
}
