import { isDeepStrictEqual } from 'node:util';
import { type Json, listAt, numberAt, objectAt, textAt, valueAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { isWithin, type Rule, sentenceAbout, textsAt } from './rule.ts';

const directions = [
  { type: 'Ingress', rules: 'ingress', peers: 'from' },
  { type: 'Egress', rules: 'egress', peers: 'to' },
] as const;
type Direction = (typeof directions)[number];

/** Traffic that a policy allows. Without a peer it is anyone's, and without a port on any port. */
interface Flow {
  peer?: Json;
  port?: Json;
}

export const policyGoes: Rule = ({ after }) =>
  after ? [] : ['The NetworkPolicy goes, so its pods may be left open, or lose traffic that only it allowed.'];

export const policyOpens: Rule = ({ before, after }) => {
  if (!after) return [];
  const [old, next] = [before, after].map((policy) => valueAt(policy, 'spec', 'podSelector'));
  const dropsPods = before && !selectsAllOf(next, old);
  return [
    ...(dropsPods ? ['It stops covering some pods, which may be left open.'] : []),
    ...directions.flatMap((direction) => openings(before, after, direction)),
  ];
};

function openings(before: KubeObject | undefined, after: KubeObject, direction: Direction): string[] {
  const wasLimited = before && limits(before, direction);
  if (!limits(after, direction)) return wasLimited ? [`It no longer limits ${direction.rules}.`] : [];
  // A first limit closes more than it opens, unless it allows everything, which undoes every other policy.
  const isNew = (flow: Flow) =>
    wasLimited ? !flowsOf(before, direction).some((old) => covers(old, flow)) : !flow.peer && !flow.port;
  const added = flowsOf(after, direction).filter(isNew);
  return sentenceAbout(
    added.map(({ peer, port }) => `${direction.peers} ${describePeer(peer)} on ${describePort(port)}`),
    (flows) => `It newly allows ${direction.rules} ${flows}.`,
  );
}

function limits(policy: KubeObject, { type, rules }: Direction): boolean {
  const types = textsAt(policy, 'spec', 'policyTypes');
  return types.length > 0 ? types.includes(type) : type === 'Ingress' || listAt(policy, 'spec', rules).length > 0;
}

function flowsOf(policy: KubeObject, { rules, peers }: Direction): Flow[] {
  const orAny = (items: Json[]) => (items.length > 0 ? items : [undefined]);
  return listAt(policy, 'spec', rules).flatMap((rule) =>
    orAny(listAt(rule, peers)).flatMap((peer) => orAny(listAt(rule, 'ports')).map((port) => ({ peer, port }))),
  );
}

function covers(wide: Flow, { peer, port }: Flow): boolean {
  return (!wide.peer || coversPeer(wide.peer, peer)) && (!wide.port || coversPort(wide.port, port));
}

function coversPeer(wide: Json, peer: Json | undefined): boolean {
  const [outer, inner] = [wide, peer].map((each) => textAt(each, 'ipBlock', 'cidr'));
  if (outer && inner) {
    const staysOut = (range: string) => textsAt(peer, 'ipBlock', 'except').some((other) => isWithin(range, other));
    return isWithin(inner, outer) && textsAt(wide, 'ipBlock', 'except').every(staysOut);
  }
  if (!peer || outer || inner) return false;
  // Without a namespaceSelector, a peer is in the policy's own namespace.
  const [many, few] = [wide, peer].map((each) => objectAt(each, 'namespaceSelector'));
  const coversNamespaces = many ? (few ? selectsAllOf(many, few) : requirementsOf(many).length === 0) : !few;
  return coversNamespaces && selectsAllOf(valueAt(wide, 'podSelector'), valueAt(peer, 'podSelector'));
}

function coversPort(wide: Json, port: Json | undefined): boolean {
  const protocolOf = (each: Json) => textAt(each, 'protocol') ?? 'TCP';
  if (!port || protocolOf(wide) !== protocolOf(port)) return false;
  const [from, to] = [numberAt(wide, 'port'), numberAt(port, 'port')];
  if (from === undefined || to === undefined) return [undefined, valueAt(port, 'port')].includes(valueAt(wide, 'port'));
  return from <= to && (numberAt(port, 'endPort') ?? to) <= (numberAt(wide, 'endPort') ?? from);
}

function requirementsOf(selector: Json | undefined): unknown[] {
  return [...Object.entries(objectAt(selector, 'matchLabels') ?? {}), ...listAt(selector, 'matchExpressions')];
}

function selectsAllOf(wide: Json | undefined, narrow: Json | undefined): boolean {
  return requirementsOf(wide).every((one) => requirementsOf(narrow).some((other) => isDeepStrictEqual(one, other)));
}

function describePeer(peer: Json | undefined): string {
  if (!peer) return 'anywhere';
  const describe = (noun: string, selector: Json | undefined) => {
    if (requirementsOf(selector).length === 0) return `all ${noun}`;
    const labels = Object.entries(objectAt(selector, 'matchLabels') ?? {}).map(([key, value]) => `${key}=${value}`);
    return labels.length > 0 ? `${noun} with ${labels.join(',')}` : `some ${noun}`;
  };
  const namespaces = objectAt(peer, 'namespaceSelector');
  const where = namespaces ? describe('namespaces', namespaces) : 'its namespace';
  return textAt(peer, 'ipBlock', 'cidr') ?? `${describe('pods', valueAt(peer, 'podSelector'))} in ${where}`;
}

function describePort(port: Json | undefined): string {
  const [first, last] = [valueAt(port, 'port'), valueAt(port, 'endPort')];
  return first === undefined ? 'any port' : last === undefined ? `port ${first}` : `ports ${first} to ${last}`;
}
