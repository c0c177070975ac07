// What `lockstep doctor` has the service try for itself, with its own role and from its own network.
import type { Inspection } from '../../config/settings.ts';
import type { Services } from '../../controller/services.ts';
import { type Diagnosis, examine, type Finding, failed } from '../../model/finding.ts';
import type { QueueName } from '../../ports/queue.ts';
import { inspectClusters } from './clusters.ts';
import { type GitHubInspector, inspectGitHub } from './github.ts';
import { inspectReceivers } from './notifications.ts';
import { checkRender } from './render.ts';
import { checkConditionalWrites, checkLeases } from './storage.ts';

export { inspectClusters };

type Worker = GitHubInspector & Pick<Services, 'clusters' | 'renderer' | 'notifier' | 'log'>;
type Question = Omit<Extract<Inspection, { inspect: 'all' }>, 'inspect'>;

// Without a route a call is retried for longer than `sweep` may run, and a timeout would hide all other findings.
const answerSeconds = 40;

export async function inspectSweep(services: GitHubInspector, { webhookUrl }: Question): Promise<Finding[]> {
  const findings = await Promise.all([
    inTime('GitHub App', inspectGitHub(services, webhookUrl)),
    check('Bucket', () => checkConditionalWrites(services.storage.blobs)),
  ]);
  return findings.flat();
}

export async function inspectWorker(services: Worker, queue: QueueName, question: Question): Promise<Finding[]> {
  const findings = await Promise.all([
    inspectSweep(services, question),
    queue === 'apply' ? check('Table', () => checkLeases(services.storage.leases)) : [],
    check('Render', () => checkRender(services.renderer, { isOptional: false })),
    inspectClusters(services, question.access).then(asClusters),
    queue === 'plan' && question.notify ? inspectReceivers(services) : [],
  ]);
  return findings.flat();
}

/** For `lockstep serve`, where one process does all. */
export async function inspectEmbedded(services: Worker, { webhookUrl, notify }: Partial<Question>): Promise<Finding[]> {
  const findings = await Promise.all([
    inspectGitHub(services, webhookUrl),
    examine('State', () => checkConditionalWrites(services.storage.blobs)),
    examine('State', () => checkLeases(services.storage.leases)),
    examine('Render', () => checkRender(services.renderer, { isOptional: true })),
    inspectClusters(services).then(asClusters),
    notify ? inspectReceivers(services) : [],
  ]);
  return findings.flat();
}

export function asClusters(findings: Finding[]): Finding[] {
  return findings.map((finding) => ({ ...finding, subject: `Cluster ${finding.subject}` }));
}

function check(subject: string, work: () => Promise<Diagnosis | Diagnosis[]>): Promise<Finding[]> {
  return inTime(subject, examine(subject, work));
}

function inTime(subject: string, findings: Promise<Finding[]>): Promise<Finding[]> {
  const silence = `No answer came in ${answerSeconds} seconds. In a VPC, the subnets need a route through a NAT gateway, and the security groups must allow port 443 out.`;
  return new Promise((resolve, reject) => {
    const timer = setTimeout(resolve, answerSeconds * 1000, [{ subject, ...failed(silence) }]);
    findings.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
