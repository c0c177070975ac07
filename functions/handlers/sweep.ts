import { resync } from '../controller/runtime/resync.ts';
import { resyncServices } from '../wiring/lambda-resync.ts';

const services = resyncServices();

export const handler = () => resync(services);
