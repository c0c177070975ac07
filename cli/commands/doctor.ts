import { InputError } from '../../functions/model/errors.ts';
import type { Finding } from '../../functions/model/finding.ts';
import { groupBy } from '../../functions/model/group-by.ts';
import { jsonText } from '../../functions/report/json.ts';
import { count, harmless } from '../../functions/report/text.ts';
import { diagnose } from '../admin/doctor.ts';
import { type Output, print } from '../terminal.ts';

const labels = { ok: 'ok     ', warning: 'WARNING', failed: 'FAILED ' };

export async function doctor({ deployment, json }: Output & { deployment?: string }): Promise<number> {
  if (!deployment) throw new InputError('Name the CloudFormation stack with --deployment or LOCKSTEP_DEPLOYMENT.');
  const checks = await diagnose(deployment);
  print(json ? jsonText({ checks }) : describe(checks));
  return checks.some(({ status }) => status === 'failed') ? 1 : 0;
}

function describe(checks: Finding[]): string {
  const lines = [...groupBy(checks, ({ subject }) => subject)].flatMap(([subject, findings]) => [
    subject,
    ...findings.map(({ status, message }) => `  ${labels[status]}  ${message}`),
  ]);
  const total = (wanted: Finding['status']) => checks.filter(({ status }) => status === wanted).length;
  const verdict = `${total('ok')} passed, ${total('failed')} failed, ${count(total('warning'), 'warning')}.`;
  return [...lines.map(harmless), '', verdict].join('\n');
}
