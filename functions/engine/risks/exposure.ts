import { listAt, numberAt, objectAt, textAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { gained, isWithin, type Rule, sentenceAbout, textsAt, type Versions } from './rule.ts';

export const publicService: Rule = (versions) => {
  const [was, is] = [versions.before, versions.after].map((service) => textAt(service, 'spec', 'type'));
  const opensNodePorts = is === 'NodePort' && was !== 'NodePort' && was !== 'LoadBalancer';
  return [
    ...sentenceAbout(
      gained(versions, balancedPortsOf),
      (ports) => `It becomes public: a LoadBalancer that is not marked as internal serves ${ports}.`,
    ),
    ...(opensNodePorts ? ['It becomes a NodePort, which anyone who reaches a node can call.'] : []),
    ...sentenceAbout(
      gained(versions, (service) => textsAt(service, 'spec', 'externalIPs')),
      (addresses) => `It becomes reachable from outside the cluster, at ${addresses}.`,
    ),
    ...(was === 'LoadBalancer' && is === was ? moreSources(versions) : []),
  ];
};

export const publicRoute: Rule = (versions) => [
  ...sentenceAbout(
    gained(versions, publicHostsOf),
    (hosts) => `It opens ${hosts} to traffic from outside the cluster.`,
  ),
  ...moreSources(versions),
];

function annotationsOf(object: KubeObject | undefined, key: RegExp): string[] {
  const all = Object.entries(objectAt(object, 'metadata', 'annotations') ?? {});
  return all.flatMap(([name, value]) => (key.test(name) ? String(value) : []));
}

/** By the annotations of AWS, Azure, Google Cloud and others, or by the name of its class or gateway. */
function isInternal(object: KubeObject): boolean {
  const schemes = annotationsOf(object, /(load-balancer-|\/)scheme$/);
  if (schemes.length > 0) return schemes.includes('internal');
  const names = [
    ...annotationsOf(object, /(load-balancer-type|ingress\.class)$/),
    ...['ingressClassName', 'loadBalancerClass'].flatMap((key) => textAt(object, 'spec', key) ?? []),
  ];
  const flags = annotationsOf(object, /(load-balancer-internal|internal-load-balancer)$/);
  return names.some(soundsInternal) || flags.some((value) => value !== 'false');
}

const soundsInternal = (name: string) => /internal|private/i.test(name);

function balancedPortsOf(service: KubeObject): string[] {
  if (textAt(service, 'spec', 'type') !== 'LoadBalancer' || isInternal(service)) return [];
  return listAt(service, 'spec', 'ports').map((port) => `port ${numberAt(port, 'port') ?? textAt(port, 'port')}`);
}

function publicHostsOf(route: KubeObject): string[] {
  if (isInternal(route)) return [];
  const anyHost = 'every host name';
  if (route.kind === 'Route') return [textAt(route, 'spec', 'host') ?? 'a host name'];
  if (route.kind === 'Ingress') {
    const hosts = listAt(route, 'spec', 'rules').map((rule) => textAt(rule, 'host') || anyHost);
    return objectAt(route, 'spec', 'defaultBackend') ? [...hosts, anyHost] : hosts;
  }
  // A route whose parent is a Service belongs to a mesh, and stays inside the cluster.
  const gateways = listAt(route, 'spec', 'parentRefs')
    .flatMap((parent) => ((textAt(parent, 'kind') ?? 'Gateway') === 'Gateway' && textAt(parent, 'name')) || [])
    .filter((name) => !soundsInternal(name));
  const hosts = textsAt(route, 'spec', 'hostnames');
  return gateways.flatMap((name) => (hosts.length > 0 ? hosts : [anyHost]).map((host) => `${host} (Gateway ${name})`));
}

function moreSources({ before, after }: Versions): string[] {
  const [old, next] = [sourcesOf(before), sourcesOf(after)];
  if (!after || old.length === 0) return [];
  if (next.length === 0) return ['It no longer limits the addresses that may connect.'];
  const added = next.filter((range) => !old.some((known) => isWithin(range, known)));
  return sentenceAbout(added, (ranges) => `It newly accepts connections from ${ranges}.`);
}

/** The address ranges that may connect. None means all. */
function sourcesOf(object: KubeObject | undefined): string[] {
  const lists = annotationsOf(object, /(source-ranges?|inbound-cidrs)$/);
  const ranges = [...textsAt(object, 'spec', 'loadBalancerSourceRanges'), ...lists.flatMap((list) => list.split(','))];
  return ranges.flatMap((range) => range.trim() || []);
}
