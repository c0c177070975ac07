import { listAt, textAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import {
  conditionsIn,
  type Finding,
  flagsIn,
  isTrouble,
  messageIn,
  nestedIn,
  replicasIn,
  statesIn,
} from './findings.ts';
import { condition, generationIn, hasStatus, isStale, partsOf, reasonIn } from './status.ts';
import { failed, progressing, type Readiness, ready, unknown, unseen } from './verdict.ts';

/** These speak for the whole object, so they count even beside a true `Ready`. */
const summaries = ['Ready', 'Available', 'Healthy', 'Synced', 'Accepted', 'Reconciled', 'Reconciling', 'Degraded'];
const mainStates = ['phase', 'state', 'status'];

/** Judges a custom resource that has no rule, by the conventions that most operators follow. */
export function byConventions(object: KubeObject): Readiness {
  const { status } = object;
  if (!hasStatus(object)) return unknown('it reports no status');
  if (isBehind(object)) return unseen;
  const stalled = condition(object, 'Stalled', 'True');
  if (stalled) return failed(`it is stalled: ${reasonIn(stalled)}`);

  const withMessage = (finding: Finding) => ({
    ...finding,
    why: [finding.why, messageIn(status)].filter(Boolean).join(': '),
  });
  const conditions = conditionsIn(status);
  const states = statesIn(status).map(withMessage);
  const main = states.filter(({ name }) => mainStates.includes(name));

  // An operator that is still at work may yet get out of being degraded.
  const isAtWork = ['Progressing', 'Reconciling'].some((type) => condition(object, type, 'True'));
  const isFinal = ({ name, meaning }: Finding) =>
    meaning === 'failed' ||
    name === 'Failed' ||
    (name === 'Succeeded' && meaning === 'bad') ||
    (name === 'Degraded' && !isAtWork);
  const failure = [...conditions, ...main].find(isFinal);
  if (failure) return failed(failure.why);

  const summary = conditions.filter(({ name }) => summaries.includes(name));
  if (summary.some(({ name, meaning }) => name === 'Ready' && meaning === 'good')) return decide([...summary, ...main]);
  const details = [...conditions, ...states, ...flagsIn(status), ...replicasIn(object)];
  // A step that was never needed stays unknown on a finished object. Running may mean that its turn is yet to come.
  const isDone = main.some(({ name, meaning }) => meaning === 'good' && !/running/i.test(textAt(status, name) ?? ''));
  if (isDone)
    return decide([...summary, ...details.filter((each) => !conditions.includes(each) || each.meaning === 'bad')]);
  const own = [...summary, ...details];
  return decide(summary.length + main.length > 0 ? own : [...own, ...nestedIn(status)]);
}

function decide(findings: Finding[]): Readiness {
  const trouble = findings.find(isTrouble);
  if (trouble) return progressing(trouble.why);
  // Git may well ask for the pause, so nobody is expected to end it.
  const paused = findings.find(({ meaning }) => meaning === 'paused');
  if (paused) return unknown(paused.why);
  return findings.length > 0 ? ready : unknown('its status says nothing that Lockstep can read');
}

/** A condition that never changes keeps its old generation, so beside `Ready` only the newest counts. */
function isBehind(object: KubeObject): boolean {
  const conditions = partsOf(object.status).flatMap((part) => listAt(part, 'conditions'));
  const generations = conditions.flatMap((each) => generationIn(each) ?? []);
  const newest = generations.length > 0 ? generations.reduce((a, b) => Math.max(a, b)) : undefined;
  const readiness = listAt(object, 'status', 'conditions').findLast((each) => textAt(each, 'type') === 'Ready');
  return isStale(object, generationIn(object.status) ?? newest) || isStale(object, generationIn(readiness));
}
