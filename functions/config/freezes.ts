import { Cron } from 'croner';
import * as z from 'zod';
import { parseDuration } from '../model/duration.ts';

const patterns = z.array(z.string().min(1)).min(1);
const moment = z.iso.datetime({ offset: true, error: 'write a time with its zone, as in 2027-12-24T00:00:00Z' });

export const freeze = z
  .strictObject({
    clusters: patterns.optional().describe('Which clusters it holds. By default, all. * matches anything.'),
    stacks: patterns.optional().describe('Which stacks it holds. By default, all. * matches anything.'),
    from: moment.optional().describe('When it begins. By default, at once.'),
    until: moment.optional().describe('When it ends.'),
    cron: z
      .string()
      .refine(isSchedule, 'write five fields that name a time that comes, as in "0 16 * * 5" for Fridays at 16:00')
      .optional()
      .describe('When a recurring freeze begins, as five cron fields. It needs duration.'),
    duration: z
      .string()
      .refine(parseDuration, 'write days, hours and minutes, as in 64h or 1d12h')
      .optional()
      .describe('How long a recurring freeze lasts each time, as in 64h.'),
    timeZone: z
      .string()
      .refine(isTimeZone, 'write a zone such as Europe/Berlin')
      .optional()
      .describe('The zone in which cron is read. By default, UTC.'),
    reason: z.string().min(1).describe('Shown to everyone whose change it holds.'),
  })
  .superRefine(({ from, until, cron, duration, timeZone }, context) => {
    const refuse = (message: string) => context.addIssue({ code: 'custom', message });
    const isRecurring = cron || duration || timeZone;
    if (isRecurring ? !cron || !duration || from || until : !until)
      refuse('give either until, with or without from, or else cron and duration');
    else if (from && until && Date.parse(until) <= Date.parse(from)) refuse('until must be later than from');
  });
export type Freeze = z.infer<typeof freeze>;

export function scheduleOf(cron: string, timezone = 'UTC'): Cron {
  return new Cron(cron, { timezone, mode: '5-part' });
}

function isSchedule(cron: string): boolean {
  try {
    // The library takes a date for a schedule that runs once.
    return !cron.includes(':') && scheduleOf(cron).nextRun(new Date(0)) !== null;
  } catch {
    return false;
  }
}

function isTimeZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat('en', { timeZone }));
  } catch {
    return false;
  }
}
