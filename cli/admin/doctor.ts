import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { isVersioned } from '../../functions/adapters/aws/bucket.ts';
import { askFunction, readDeployment } from '../../functions/adapters/aws/deployment.ts';
import { queueDepth, unreservedConcurrency } from '../../functions/adapters/aws/operations.ts';
import type { Deployment } from '../../functions/config/settings.ts';
import { messageOf } from '../../functions/model/errors.ts';
import { type Diagnosis, examine, type Finding, failed, finding, ok } from '../../functions/model/finding.ts';
import { groupBy } from '../../functions/model/group-by.ts';
import type { Blobs } from '../../functions/ports/blobs.ts';
import type { Leases } from '../../functions/ports/leases.ts';
import type { QueueName } from '../../functions/ports/queue.ts';
import { count, number } from '../../functions/report/text.ts';
import { awsStorage } from '../../functions/wiring/aws-storage.ts';
import { configOf } from '../../functions/wiring/deployment.ts';
import { checkApp, checkWebhook } from './doctor-github.ts';
import { deploymentVault } from './vault.ts';

const workers = ['plan', 'apply'] as const;

/** Checks all that a deployment depends on. What fails is a finding, so this does not throw. */
export function diagnose(name: string): Promise<Finding[]> {
  return readDeployment(name).then(checkAll, unreadable('Deployment'));
}

async function checkAll(deployment: Deployment): Promise<Finding[]> {
  const { bucket, table, webhookUrl } = deployment;
  const { blobs, leases } = awsStorage(bucket, table);
  const vault = deploymentVault(deployment);
  const findings = await Promise.all([
    configOf(deployment).then((config) => checkApp(vault, config, webhookUrl), unreadable('Configuration')),
    examine('Webhook', () => checkWebhook(vault, webhookUrl)),
    examine('Bucket', () => checkVersioning(bucket)),
    examine('Bucket', () => checkConditionalWrites(blobs)),
    examine('Table', () => checkLeases(leases)),
    ...workers.map((queue) => examine('Queues', () => checkQueue(deployment, queue))),
    examine('Concurrency', () => checkConcurrency(deployment.concurrency)),
    checkClusters(deployment),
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

async function checkConditionalWrites(blobs: Blobs): Promise<Diagnosis> {
  const key = `doctor/${randomUUID()}`;
  const write = (text: string, ifTag?: string | null) => blobs.put(key, text, { ifTag, expires: true });
  const first = await write('first', null);
  try {
    const isSound =
      first && (await write('second', first)) && !(await write('stale', first)) && !(await write('again', null));
    if (isSound) return ok('It refuses a write whose condition does not hold.');
    return failed('It does not honour If-Match and If-None-Match, so state is not safe. Remove any proxy before it.');
  } finally {
    await blobs.delete(key);
  }
}

async function checkLeases(leases: Leases): Promise<Diagnosis> {
  const key = `doctor/${randomUUID()}`;
  const take = (holderId: string) => leases.take(key, { holderId, holderName: 'doctor', expiresAt: Date.now() }, 0);
  const isSound = (await take('first')) && !(await take('second'));
  await leases.release(key, 'first');
  if (isSound) return ok('It gives a lease to one holder at a time.');
  return failed('It does not honour conditions, so two runs could apply one stack. Remove any proxy before it.');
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

/** Each function has a role of its own, so both are asked. What only one of them finds says which. */
async function checkClusters({ functions }: Deployment): Promise<Finding[]> {
  const ask = async (worker: QueueName) => {
    const findings = await askFunction(functions[worker], { inspect: 'clusters' }, z.array(finding)).then(
      (answer) => answer.map((each) => ({ ...each, subject: `Cluster ${each.subject}` })),
      unreadable('Clusters'),
    );
    return findings.map((each) => ({ worker, finding: each }));
  };
  const answers = (await Promise.all(workers.map(ask))).flat();
  return [...groupBy(answers, ({ finding }) => JSON.stringify(finding)).values()].flatMap((alike) =>
    alike.slice(0, 1).map(({ worker, finding }) => {
      const isShared = alike.some((other) => other.worker !== worker);
      return isShared ? finding : { ...finding, message: `From the ${worker} function: ${finding.message}` };
    }),
  );
}
