// Pieces of CEL that the operators' rules share.
import type { HealthRule } from '../../../config/health.ts';

/** Whether the condition `c` is about the present spec. One that names no generation is taken to be. */
export const isFresh =
  'c.?observedGeneration.orValue(metadata.?generation.orValue(0)) >= metadata.?generation.orValue(0)';

/** Whether a fresh condition of that type has that status. `more` is a further test of the condition `c`. */
export function is(type: string, status = 'True', more = 'true'): string {
  return `status.?conditions.orValue([]).exists(c, c.?type.orValue('') == '${type}' && c.status == '${status}' && ${isFresh} && ${more})`;
}

export function reasonIs(...reasons: string[]): string {
  return `c.?reason.orValue('') in ${JSON.stringify(reasons)}`;
}

export function phaseIs(...phases: string[]): string {
  return `status.?phase.orValue('') in ${JSON.stringify(phases)}`;
}

/** The same expressions for several kinds of one group. */
export function forKinds(
  apiVersion: string,
  kinds: string,
  rule: Omit<HealthRule, 'apiVersion' | 'kind'>,
): HealthRule[] {
  return kinds.split(/\s+/).map((kind) => ({ apiVersion, kind, ...rule }));
}

/** Like a ConfigMap, such an object is only read by others, so there is nothing to wait for. */
export const onlyData = { current: 'true' };

export const whenReady = { current: is('Ready') };
