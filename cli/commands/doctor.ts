import { InputError } from '../../functions/model/errors.ts';
import type { Finding } from '../../functions/model/finding.ts';
import { groupBy } from '../../functions/model/group-by.ts';
import { jsonText } from '../../functions/report/json.ts';
import { count, harmless } from '../../functions/report/text.ts';
import type { ServeSetup } from '../admin/doctor-serve.ts';
import { type Output, print } from '../terminal.ts';

const labels = { ok: 'ok     ', warning: 'WARNING', failed: 'FAILED ' };

type Options = Output & Partial<ServeSetup> & { deployment?: string };

export async function doctor(options: Options): Promise<number> {
  const checks = await diagnose(options);
  print(options.json ? jsonText({ checks }) : describe(checks));
  return checks.some(({ status }) => status === 'failed') ? 1 : 0;
}

async function diagnose({ deployment, config, ...options }: Options): Promise<Finding[]> {
  if (config) return (await import('../admin/doctor-serve.ts')).diagnoseServe({ ...options, config });
  if (deployment) return (await import('../admin/doctor.ts')).diagnoseDeployment(deployment, options.notify);
  throw new InputError(
    'Name the CloudFormation stack with --deployment or LOCKSTEP_DEPLOYMENT. For lockstep serve, give --config.',
  );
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
