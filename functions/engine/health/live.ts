import { ClusterError } from '../../kubernetes/failures.ts';
import { identify } from '../../kubernetes/identity.ts';
import { type ObjectRef, readObjects } from '../../kubernetes/read.ts';
import { listAt, numberAt, textAt } from '../../model/json.ts';
import { idOf, type KubeObject, keyOf, nameOf, podTemplateOf, typeOf } from '../../model/object.ts';
import type { Health } from '../../model/run.ts';
import type { InventoryEntry, StackState } from '../../store/stack-state.ts';
import { type Sensitivity, scrub } from '../fields/sensitive.ts';
import { selectorFor } from '../owner-labels.ts';
import { assertSameCluster } from '../plan/plan.ts';
import { isWithinReach, type PlanRequest } from '../plan/request.ts';
import { sensitivityOf } from '../secret-fields.ts';
import type { HealthRules } from './rules.ts';
import { condition } from './status.ts';
import { failed, type Readiness, ready } from './verdict.ts';

/** What a stack runs, and how well. */
export interface Live {
  health: Health;
  /** Names the worst object, and says what is wrong with it. */
  reason?: string;
  /** Of its workloads, sorted. */
  images: string[];
}

interface LiveRequest extends Pick<PlanRequest, 'stack' | 'cluster' | 'namespaces'> {
  state: StackState;
  rulesFor(objects: KubeObject[]): Promise<HealthRules>;
}

/** An object in state, and what the cluster holds of it. */
interface SeenObject {
  entry: InventoryEntry;
  live: KubeObject | undefined;
  sensitivity: Sensitivity;
}

interface Criteria extends Pick<PlanRequest, 'stack'> {
  rules: HealthRules;
  now: number;
}

const availablePods = ['availableReplicas', 'numberAvailable'];

const worstFirst = [
  ['failed', 'unhealthy'],
  ['progressing', 'progressing'],
  ['suspended', 'progressing'],
  ['unknown', 'unknown'],
] as const;

/** Reads the objects in a stack's state once. It renders nothing, and waits for nothing. */
export async function readLive(request: LiveRequest): Promise<Live> {
  const { stack, state, cluster } = request;
  const entries = state.objects.filter((entry) => countsForHealth(entry) && isWithinReach(request, entry));
  const [discovery, identity] = await Promise.all([cluster.discover(), identify(cluster)]);
  assertSameCluster(request, identity);
  const refs = entries.flatMap((id): ObjectRef[] => {
    const [resource] = discovery.versionsOf(id);
    if (!resource && discovery.brokenGroups.has(id.group))
      throw new ClusterError(`${nameOf(id)} cannot be read: the API ${id.group} does not answer.`);
    return resource ? [{ resource, id }] : [];
  });
  const found = await readObjects(cluster, refs, selectorFor(state.owner));
  const rules = await request.rulesFor([...found.values()].map(({ object }) => object));

  const seen = entries.map((entry) => {
    const live = found.get(keyOf(entry))?.object;
    const records = [entry, state.pending.find((pending) => keyOf(pending) === keyOf(entry))];
    return { entry, live, sensitivity: sensitivityOf(entry, { rules: stack.sensitive, records, manifests: [], live }) };
  });
  return describeLive(seen, { rules, stack, now: cluster.clock.now() });
}

/** For objects that were read already. */
export async function describeLive(objects: SeenObject[], criteria: Criteria): Promise<Live> {
  const { rules } = criteria;
  const seen = objects.filter(({ entry }) => countsForHealth(entry));
  const verdicts = [];
  for (const { entry, live, sensitivity } of seen)
    verdicts.push({
      entry,
      ...(live ? settled(entry, live, await rules.check(live, sensitivity), criteria) : gone(entry)),
    });

  const masked = seen.flatMap(({ live, sensitivity }) => (live ? [sensitivity.mask(live) as KubeObject] : []));
  const images = [...new Set(masked.flatMap(imagesOf))].sort();
  const secrets = seen.flatMap(({ live, sensitivity }) => (live ? sensitivity.secretsOf(live) : []));
  for (const [state, health] of worstFirst) {
    const worst = verdicts.find((verdict) => verdict.state === state);
    if (worst && 'why' in worst)
      return {
        health,
        reason: `${nameOf(worst.entry)}: ${scrub(
          worst.why,
          secrets.map(({ value }) => value),
        )}`,
        images,
      };
  }
  return { health: 'healthy', images };
}

/** A hook has done its work, and an object that moves is about to be another stack's. */
function countsForHealth({ hookRun, movingTo }: InventoryEntry): boolean {
  return !hookRun && !movingTo;
}

/** A Job may delete itself once it has finished. */
function gone(entry: InventoryEntry): Readiness {
  return typeOf(entry) === 'Job.batch' ? ready : failed('it is missing from the cluster');
}

/** Kubernetes sets no deadline for a workload that loses its pods after its rollout, so it would progress for ever. */
function settled(
  { rollout }: InventoryEntry,
  live: KubeObject,
  verdict: Readiness,
  { stack, now }: Criteria,
): Readiness {
  if (verdict.state !== 'progressing') return verdict;
  const hasNoPod = idOf(live).group === 'apps' && !availablePods.some((field) => numberAt(live, 'status', field));
  const isDown = hasNoPod || condition(live, 'Available', 'False') !== undefined;
  // A run that does not wait for health leaves its rollouts open.
  const isRollingOut = rollout && now < rollout.since + stack.healthTimeout * 1000;
  return rollout?.failed || (isDown && !isRollingOut) ? failed(verdict.why) : verdict;
}

function imagesOf(object: KubeObject): string[] {
  const template = podTemplateOf(object);
  return ['initContainers', 'containers']
    .flatMap((list) => listAt(template, 'spec', list))
    .flatMap((container) => textAt(container, 'image') ?? []);
}
