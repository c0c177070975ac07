import * as z from 'zod';
import { isVersioned } from '../../functions/adapters/aws/bucket.ts';
import { askFunction, readDeployment } from '../../functions/adapters/aws/deployment.ts';
import { queueDepth, unreservedConcurrency } from '../../functions/adapters/aws/operations.ts';
import type { Deployment, Inspection } from '../../functions/config/settings.ts';
import { messageOf } from '../../functions/model/errors.ts';
import { type Diagnosis, examine, type Finding, failed, finding, ok, warning } from '../../functions/model/finding.ts';
import { groupBy } from '../../functions/model/group-by.ts';
import type { QueueName } from '../../functions/ports/queue.ts';
import { count, number } from '../../functions/report/text.ts';
import { asClusters } from '../../functions/wiring/inspect/index.ts';
import { checkWebhook } from './doctor-webhook.ts';
import { deploymentVault } from './vault.ts';

const workers = ['plan', 'apply'] as const;

/** Checks all that a deployment depends on. What fails is a finding, so this does not throw. */
export function diagnoseDeployment(name: string, notify?: boolean): Promise<Finding[]> {
  return readDeployment(name).then((deployment) => checkAll(deployment, notify), unreadable('Deployment'));
}

async function checkAll(deployment: Deployment, notify?: boolean): Promise<Finding[]> {
  const { bucket, webhookUrl } = deployment;
  const findings = await Promise.all([
    askFunctions(deployment, notify),
    examine('Webhook', async () => checkWebhook(await deploymentVault(deployment).readWebhookSecret(), webhookUrl)),
    examine('Bucket', () => checkVersioning(bucket)),
    ...workers.map((queue) => examine('Queues', () => checkQueue(deployment, queue))),
    examine('Concurrency', () => checkConcurrency(deployment.concurrency)),
  ]);
  return findings.flat();
}

function unreadable(subject: string): (error: unknown) => Finding[] {
  return (error) => [{ subject, ...failed(messageOf(error)) }];
}

async function checkVersioning(bucket: string): Promise<Diagnosis> {
  if (await isVersioned(bucket)) return ok(`${bucket} keeps old versions.`);
  return failed(
    'Versioning is off, so lost state cannot be restored. Run: ' +
      `aws s3api put-bucket-versioning --bucket ${bucket} --versioning-configuration Status=Enabled`,
  );
}

async function checkQueue({ queues, deadLetterQueues }: Deployment, name: QueueName): Promise<Diagnosis> {
  const [{ waiting, running }, dead] = await Promise.all([
    queueDepth(queues[name]),
    queueDepth(deadLetterQueues[name]),
  ]);
  const letters = dead.waiting + dead.running;
  if (letters === 0) return ok(`${name}: ${number(waiting)} waiting, ${number(running)} running, no dead letters.`);
  return failed(
    `${name}: ${count(letters, 'dead letter')}. Find the cause in the log of the ${name} function, and fix it. ` +
      `Then redrive them in the SQS console, or run: aws sqs purge-queue --queue-url ${deadLetterQueues[name]}`,
  );
}

async function checkConcurrency(needed: number): Promise<Diagnosis> {
  const quota = await unreservedConcurrency();
  const facts = `Lambda allows ${number(quota)} invocations at once, and Lockstep can use ${number(needed)}.`;
  if (quota >= needed) return ok(facts);
  return failed(
    `${facts} Busy workers would shut webhooks out. In Service Quotas, raise Lambda's "Concurrent executions".`,
  );
}

/** Each function has a role of its own, and some have a network of their own, so each tries its own paths. */
async function askFunctions(deployment: Deployment, notify?: boolean): Promise<Finding[]> {
  const { functions, roles, kubernetesGroups: groups, webhookUrl } = deployment;
  const { sweep } = functions;
  if (!sweep || !roles) return askOlderFunctions(deployment);
  const askWorker = (name: QueueName) =>
    ask(name, functions[name], { inspect: 'all', webhookUrl, notify, access: { role: roles[name], groups } });
  return merge(await Promise.all([...workers.map(askWorker), ask('sweep', sweep, { inspect: 'all', webhookUrl })]));
}

async function askOlderFunctions({ functions }: Deployment): Promise<Finding[]> {
  const answers = await Promise.all(workers.map((name) => ask(name, functions[name], { inspect: 'clusters' })));
  const older = warning(
    'It is older than this CLI, so its functions cannot try GitHub, the bucket, the table or a render. Run cdk deploy.',
  );
  return [{ subject: 'Deployment', ...older }, ...asClusters(merge(answers))];
}

type Answer = (Finding & { from: string })[];

async function ask(from: string, name: string, question: Inspection): Promise<Answer> {
  const findings = await askFunction(name, question, z.array(finding)).catch(unreadable('Functions'));
  return findings.map((each) => ({ ...each, from }));
}

/** A finding names its functions, unless all that looked at its subject agree on it. */
function merge(answers: Answer[]): Finding[] {
  const all = answers.flat();
  const namesIn = (findings: Answer) => [...new Set(findings.map(({ from }) => from))];
  return [...groupBy(all, ({ subject, message }) => `${subject}\n${message}`).values()].flatMap((alike) =>
    alike.slice(0, 1).map(({ subject, status, message }) => {
      const names = namesIn(alike);
      const isShared = names.length === namesIn(all.filter((other) => other.subject === subject)).length;
      const origin = `From the ${names.join(' and ')} function${names.length > 1 ? 's' : ''}: `;
      return { subject, status, message: isShared ? message : origin + message };
    }),
  );
}
