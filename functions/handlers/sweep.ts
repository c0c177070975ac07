import { sweep } from '../controller/runtime/resync.ts';
import { sweepServices } from '../wiring/lambda-resync.ts';

const services = sweepServices();

export const handler = () => sweep(services);
