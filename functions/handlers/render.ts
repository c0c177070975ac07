import { answerRender, renderEvent } from '../adapters/aws/payloads.ts';
import { localRenderer } from '../adapters/local/renderer.ts';
import { variables } from '../config/variables.ts';

const given = variables.render.parse(process.env);
const renderer = localRenderer({ kubectl: given.LOCKSTEP_KUBECTL, helm: given.LOCKSTEP_HELM });

export const handler = async (event: unknown) => answerRender(renderer, renderEvent.parse(event));
