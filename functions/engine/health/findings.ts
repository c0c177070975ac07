// What each part of a status says about the object, for a kind that has no rule.
import { isJsonObject, type Json, listAt, numberAt, objectAt, textAt, valueAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { partsOf, reasonIn } from './status.ts';
import { type Meaning, meaningOfCondition, meaningOfState } from './vocabulary.ts';

export interface Finding {
  /** The condition's type, or the field's name. */
  name: string;
  meaning: Meaning;
  why: string;
}

/** Some controllers append to the list, so the last condition of a type counts. */
export function conditionsIn(part: Json | undefined): Finding[] {
  const latest = new Map(listAt(part, 'conditions').map((each) => [textAt(each, 'type') ?? '', each]));
  return [...latest].flatMap(([name, each]) => {
    const status = String(valueAt(each, 'status') ?? 'True');
    const meaning = meaningOfCondition(name, status, textAt(each, 'reason') ?? '');
    return meaning ? { name, meaning, why: `${name} is ${status}: ${reasonIn(each)}` } : [];
  });
}

const stateField = /^(phase|state|status|health)$|[a-z](Phase|State|Status|Health)$/;
const notCurrent = /^(desired|previous|target|requested|expected|last(?!Operation|Reconcil|Sync))/;

/** Fields such as `phase`, `state` and `updateStatus`. */
export function statesIn(part: Json | undefined): Finding[] {
  return Object.entries(objectAt(part) ?? {}).flatMap(([name, value]) => {
    if (typeof value !== 'string' || !stateField.test(name) || notCurrent.test(name)) return [];
    const meaning = meaningOfState(value);
    return meaning ? { name, meaning, why: `its ${name} is ${value}` } : [];
  });
}

/** Fields such as `ready: false`, and an error message that is set. */
export function flagsIn(status: Json | undefined): Finding[] {
  return Object.entries(objectAt(status) ?? {}).flatMap(([name, value]): Finding[] => {
    if (typeof value === 'boolean' && /^(ready|readyToUse|healthy|available|synced|applied)$/.test(name))
      return [{ name, meaning: value ? 'good' : 'bad', why: `its ${name} is ${value}` }];
    const text = isJsonObject(value) ? textAt(value, 'message') : Array.isArray(value) ? value[0] : value;
    const isError = /^(err|errors?|failure)(Msg|Message|Description|Reason)?$/.test(name);
    return isError && typeof text === 'string' && text ? [{ name, meaning: 'bad', why: text }] : [];
  });
}

/** Workloads of other makers count their pods as Kubernetes' own do. */
export function replicasIn(object: KubeObject): Finding[] {
  const status = (field: string) => numberAt(object, 'status', field);
  const wanted = numberAt(object, 'spec', 'replicas') ?? status('desiredNumberScheduled') ?? status('replicas');
  return ['readyReplicas', 'availableReplicas', 'updatedReadyReplicas', 'numberReady'].flatMap((name): Finding[] => {
    const count = status(name);
    if (wanted === undefined || count === undefined) return [];
    return [{ name, meaning: count < wanted ? 'busy' : 'good', why: `its ${name} is ${count} of ${wanted}` }];
  });
}

/** The conditions and states of the object's parts. One part's failure may pass, so none is final. */
export function nestedIn(status: Json | undefined): Finding[] {
  return partsOf(status)
    .slice(1)
    .flatMap((part) => [...conditionsIn(part), ...statesIn(part).filter(({ name }) => !/[A-Z]/.test(name))])
    .map((finding) => (finding.meaning === 'failed' ? { ...finding, meaning: 'bad' } : finding));
}

export function isTrouble({ meaning }: Finding): boolean {
  return meaning === 'failed' || meaning === 'bad' || meaning === 'busy';
}

/** What the controller says in a field of its own, beside the conditions. */
export function messageIn(status: Json | undefined): string | undefined {
  const fields = ['failureMessage', 'errorMessage', 'message', 'phaseReason', 'lastMessage', 'reason', 'error'];
  return fields.map((field) => textAt(status, field)).find(Boolean);
}

/** Why an object is not healthy, in its controller's own words. Undefined if the status does not tell. */
export function complaintOf(object: KubeObject): string | undefined {
  const { status } = object;
  const rank = ({ meaning }: Finding) => ['failed', 'bad', 'busy', 'paused'].indexOf(meaning);
  const worstOf = (findings: Finding[]) =>
    findings.filter((each) => rank(each) >= 0).sort((a, b) => rank(a) - rank(b))[0]?.why;
  const untrue = listAt(status, 'conditions').find(
    (each) => textAt(each, 'status') !== 'True' && textAt(each, 'message'),
  );
  const state = [worstOf(statesIn(status)), messageIn(status)].filter(Boolean).join(': ');
  const detail = worstOf(conditionsIn(status)) ?? worstOf([...flagsIn(status), ...nestedIn(status)]);
  if (state && messageIn(status)) return state;
  return [state, detail ?? (untrue && reasonIn(untrue))].filter(Boolean).join(', and ') || undefined;
}
