import { randomUUID } from 'node:crypto';

declare const LOCKSTEP_BUILD: string | undefined;

/** Differs between any two builds of different code. The bundler sets it. Unbundled code counts as new in each process. */
export const buildId = typeof LOCKSTEP_BUILD === 'string' ? LOCKSTEP_BUILD : randomUUID();
