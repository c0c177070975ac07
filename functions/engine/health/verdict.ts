/** `unknown` and `ready` let a stack go on. `suspended` waits for a person, and has no timeout. */
export type Readiness = { state: 'ready' } | { state: 'progressing' | 'failed' | 'suspended' | 'unknown'; why: string };

export const ready: Readiness = { state: 'ready' };
export const progressing = (why: string): Readiness => ({ state: 'progressing', why });
export const failed = (why: string): Readiness => ({ state: 'failed', why });
export const unknown = (why: string): Readiness => ({ state: 'unknown', why });

export const unseen = progressing('its controller has not seen the change yet');
