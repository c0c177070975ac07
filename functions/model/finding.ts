import * as z from 'zod';
import { messageOf } from './errors.ts';

/** The outcome of one of doctor's checks. Unless all is well, the message ends with the way to fix it. */
export const finding = z.object({
  subject: z.string(),
  status: z.enum(['ok', 'warning', 'failed']),
  message: z.string(),
});
export type Finding = z.infer<typeof finding>;
export type Diagnosis = Omit<Finding, 'subject'>;

export const ok = (message: string): Diagnosis => ({ status: 'ok', message });
export const warning = (message: string): Diagnosis => ({ status: 'warning', message });
export const failed = (message: string): Diagnosis => ({ status: 'failed', message });

/** A check that throws has failed, and keeps no other from running. */
export async function examine(subject: string, check: () => Promise<Diagnosis | Diagnosis[]>): Promise<Finding[]> {
  const diagnoses = await check().catch((error) => failed(messageOf(error)));
  return [diagnoses].flat().map((diagnosis) => ({ subject, ...diagnosis }));
}
