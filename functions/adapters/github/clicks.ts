import * as z from 'zod';
import type { JobKey } from '../../model/job-key.ts';
import { jobKeyOfCheck } from './check-ids.ts';

const onRun = z.object({
  action: z.enum(['rerequested', 'requested_action']),
  check_run: z.object({ id: z.number(), head_sha: z.string(), external_id: z.string().nullable() }),
  sender: z.object({ login: z.string() }),
});
const onSuite = z.object({ action: z.literal('rerequested'), check_suite: z.object({ head_sha: z.string() }) });

/** The job that a person asked for with a check's button or with "Re-run", if the webhook tells of that. */
export function keysOfClick(event: string, payload: unknown): JobKey[] {
  if (event === 'check_suite') {
    const commit = onSuite.safeParse(payload).data?.check_suite.head_sha;
    return commit ? [{ kind: 'suite', commit }] : [];
  }
  const { data } = onRun.safeParse(payload);
  if (!data) return [];
  const { id, head_sha: commit, external_id } = data.check_run;
  if (data.action === 'requested_action') return [{ kind: 'button', commit, checkRunId: id, login: data.sender.login }];
  const key = jobKeyOfCheck(external_id, commit);
  return key ? [key] : [];
}
