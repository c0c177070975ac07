import type { HealthRule } from '../../../config/health.ts';
import { cloudRules } from './cloud.ts';
import { dataRules } from './data.ts';
import { deliveryRules } from './delivery.ts';
import { networkRules } from './network.ts';

/** In the form that users write under `health`. `failed` is only for what the operator does not retry soon. */
export const operatorRules: HealthRule[] = [...deliveryRules, ...networkRules, ...cloudRules, ...dataRules];
