import { expect, test } from 'vitest';
import { risksOf } from '../../../functions/engine/risks/index.ts';
import { strandedServices } from '../../../functions/engine/risks/selectors.ts';
import { configMap, deployment, job, service } from '../../sandbox/manifests.ts';

const object = (apiVersion, kind, rest, metadata = {}) => ({
  apiVersion,
  kind,
  metadata: { name: 'web', namespace: 'shop', ...metadata },
  ...rest,
});
const web = (options?) => deployment('web', options);
const secured = (securityContext) => web({ container: { securityContext } });
const mounting = (path) => web({ pod: { volumes: [{ name: 'host', hostPath: { path } }] } });

const rbac = 'rbac.authorization.k8s.io/v1';
const role = (...rules) => object(rbac, 'Role', { rules });
const may = (verbs, resources, rest = {}) => ({ apiGroups: [''], verbs, resources, ...rest });
const binding = (kind, name, ...accounts) =>
  object(rbac, kind, {
    roleRef: { kind: 'ClusterRole', name },
    subjects: accounts.map((name) => ({ kind: 'ServiceAccount', namespace: 'shop', name })),
  });

const balancer = (spec = {}, annotations = {}) => service('web', { type: 'LoadBalancer', ...spec }, { annotations });
const from = (...loadBalancerSourceRanges) => balancer({ loadBalancerSourceRanges });
const internal = { 'service.beta.kubernetes.io/aws-load-balancer-scheme': 'internal' };
const ingress = (hosts, spec = {}, annotations = {}) =>
  object(
    'networking.k8s.io/v1',
    'Ingress',
    { spec: { rules: hosts.map((host) => ({ host })), ...spec } },
    { annotations },
  );
const route = (parent) =>
  object('gateway.networking.k8s.io/v1', 'HTTPRoute', { spec: { parentRefs: [parent], hostnames: ['a.example'] } });

const policy = (spec = {}) => object('networking.k8s.io/v1', 'NetworkPolicy', { spec: { podSelector: {}, ...spec } });
const pods = (matchLabels) => ({ podSelector: { matchLabels } });
const admitting = (peer, ...ports) => policy({ ingress: [{ from: [peer], ports: ports.map((port) => ({ port })) }] });
const block = (cidr, ...except) => admitting({ ipBlock: { cidr, except } });
const api = pods({ app: 'api' });

const webhook = (rest = {}) =>
  object('admissionregistration.k8s.io/v1', 'MutatingWebhookConfiguration', {
    webhooks: [{ name: 'inject.example', failurePolicy: 'Ignore', clientConfig: { caBundle: 'one' }, ...rest }],
  });
const crd = (served) =>
  object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', {
    spec: { versions: Object.entries(served).map(([name, served]) => ({ name, served })) },
  });

const none = undefined;

test.for([
  ['It scales to zero replicas, from 3', web({ replicas: 3 }), web({ replicas: 0 })],
  ['a privileged container (main)', web(), secured({ privileged: true })],
  ['the capability SYS_ADMIN.', none, secured({ capabilities: { add: ['CHOWN', 'SYS_ADMIN'] } })],
  ['(hostNetwork) and the node', none, job('once', { pod: { hostNetwork: true, hostPID: true } })],
  ["the node's path / (hostPath)", mounting('/var/log'), mounting('/')],
  ["the node's port 80", web(), web({ container: { ports: [{ containerPort: 80, hostPort: 80 }] } })],
  ['(hostIPC)', none, object('batch/v1', 'CronJob', { spec: { jobTemplate: job('a', { pod: { hostIPC: true } }) } })],
  ['It newly allows get on secrets.', role(may(['get'], ['pods'])), role(may(['get'], ['pods', 'secrets']))],
  ['get on secrets.', role(may(['get'], ['secrets'], { resourceNames: ['a'] })), role(may(['get'], ['secrets']))],
  ['every verb on every resource.', none, role(may(['*'], ['*'], { apiGroups: ['*'] }))],
  ['create on pods/exec.', role(may(['create'], ['pods/*'])), role(may(['create'], ['pods/exec']))],
  ['get on /metrics', none, role({ verbs: ['get'], nonResourceURLs: ['/metrics'] })],
  ['added to view', none, object(rbac, 'ClusterRole', {}, { labels: { 'a.example/aggregate-to-view': 'true' } })],
  ['more ClusterRoles', none, object(rbac, 'ClusterRole', { aggregationRule: { clusterRoleSelectors: [{}] } })],
  ['cluster-admin to ServiceAccount shop/a, in the whole', none, binding('ClusterRoleBinding', 'cluster-admin', 'a')],
  [
    'view to ServiceAccount shop/b, in its',
    binding('RoleBinding', 'view', 'a'),
    binding('RoleBinding', 'view', 'a', 'b'),
  ],
  ['edit to ServiceAccount shop/a', binding('RoleBinding', 'view', 'a'), binding('RoleBinding', 'edit', 'a')],
  ['It becomes public', service('web'), balancer()],
  ['It becomes public', balancer({}, internal), balancer()],
  ['serves port 5432.', balancer(), balancer({ ports: [{ port: 80 }, { port: 5432 }] })],
  ['NodePort', service('web'), service('web', { type: 'NodePort' })],
  ['at 192.0.2.1', service('web'), service('web', { externalIPs: ['192.0.2.1'] })],
  ['no longer limits the addresses', from('10.0.0.0/8'), from()],
  ['from 0.0.0.0/0', from('10.0.0.0/8'), from('0.0.0.0/0')],
  ['It opens b.example to', ingress(['a.example']), ingress(['a.example', 'b.example'])],
  ['It opens a.example', ingress(['a.example'], { ingressClassName: 'internal' }), ingress(['a.example'])],
  ['no longer limits', ingress(['a'], {}, { 'alb.ingress.kubernetes.io/inbound-cidrs': '10.0.0.0/8' }), ingress(['a'])],
  ['a.example (Gateway edge)', route({ name: 'private' }), route({ name: 'edge' })],
  ['The NetworkPolicy goes', policy(), none],
  ['It newly allows ingress from anywhere on any port.', policy(), policy({ ingress: [{}] })],
  ['from anywhere on any port', none, policy({ ingress: [{}] })],
  ['from pods with app=api in its namespace on port 22.', admitting(api, 80), admitting(api, 80, 22)],
  ['in all namespaces', admitting(api), admitting({ ...api, namespaceSelector: {} })],
  ['from 10.0.0.0/8', block('10.0.0.0/8', '10.1.0.0/16'), block('10.0.0.0/8')],
  ['no longer limits egress', policy({ policyTypes: ['Ingress', 'Egress'] }), policy({ policyTypes: ['Ingress'] })],
  ['stops covering some pods', policy(), policy(api)],
  ['adds the admission webhook inject.example, which can change or refuse', none, webhook()],
  ['It changes what the admission webhook', webhook(), webhook({ failurePolicy: 'Fail' })],
  ['removes the admission webhook', webhook(), none],
  ['stops serving v1beta1,', crd({ v1beta1: true, v1: true }), crd({ v1beta1: false, v1: true })],
  ['stops serving v1beta1,', crd({ v1beta1: true, v1: true }), crd({ v1: true })],
] as const)('a risk says: %s', ([words, before, after]) => {
  expect(risksOf({ before, after })).toEqual([expect.stringContaining(words)]);
});

test.for([
  ['a new image', web(), web({ image: 'web:2' })],
  ['a scale-up', web({ replicas: 0 }), web({ replicas: 3 })],
  ['a scale-down', web({ replicas: 3 }), web({ replicas: 1 })],
  ['a new workload without replicas', none, web({ replicas: 0 })],
  ['a deleted workload', secured({ privileged: true }), none],
  ['a new image of a host-level pod', web({ pod: { hostPID: true } }), web({ image: 'web:2', pod: { hostPID: true } })],
  ['a new setting', configMap('a'), configMap('a', { replicas: '0' })],
  ['a narrower role', role(may(['*'], ['*'])), role(may(['get'], ['pods'], { resourceNames: ['a'] }))],
  [
    'a narrower URL',
    role({ verbs: ['get'], nonResourceURLs: ['/a/*'] }),
    role({ verbs: ['get'], nonResourceURLs: ['/a/b'] }),
  ],
  ['rules that are split', role(may(['get', 'list'], ['pods'])), role(may(['list'], ['pods']), may(['get'], ['pods']))],
  ['fewer subjects', binding('RoleBinding', 'view', 'a', 'b'), binding('RoleBinding', 'view', 'b')],
  ['a new Service', none, service('web')],
  ['an internal load balancer', none, balancer({}, internal)],
  ['a load balancer that goes', balancer(), service('web', { type: 'NodePort' })],
  ['fewer sources', from('10.0.0.0/8'), from('10.1.0.0/16')],
  ['a certificate for a host', ingress(['a.example']), ingress(['a.example'], { tls: [{}] })],
  ['a route of a mesh', none, route({ kind: 'Service', name: 'web' })],
  ['a new policy', none, admitting(api, 80)],
  ['fewer ports', admitting(api), admitting(api, 80)],
  ['fewer peers', admitting({ namespaceSelector: {} }), admitting(pods({ app: 'api', tier: 'a' }))],
  ['a smaller block', block('10.0.0.0/8'), block('10.1.0.0/16')],
  ['a policy for more pods', policy(api), policy()],
  ['a renewed certificate', webhook(), webhook({ clientConfig: { caBundle: 'two' } })],
  ['a new version', crd({ v0: false, v1: true }), crd({ v1: true, v2: true })],
] as const)('%s is routine', ([, before, after]) => {
  expect(risksOf({ before, after })).toEqual([]);
});

const selecting = (app) => service('front', { selector: { app } });
const labelled = (app) => web({ template: { metadata: { labels: { app } } } });
const [front, blue, green] = [selecting('blue'), labelled('blue'), deployment('green')];

test.for([
  [
    'a mistyped selector',
    [
      [front, selecting('bleu')],
      [blue, blue],
    ],
    ['Service'],
  ],
  [
    'new pod labels',
    [
      [front, front],
      [blue, labelled('red')],
    ],
    ['Deployment'],
  ],
  [
    'a deleted workload',
    [
      [front, front],
      [blue, none],
    ],
    ['Deployment'],
  ],
  [
    'a change to a workload that keeps its labels',
    [
      [front, front],
      [blue, structuredClone(blue)],
    ],
    [],
  ],
  [
    'a switch to another workload',
    [
      [front, selecting('green')],
      [blue, blue],
      [none, green],
    ],
    [],
  ],
  [
    'both renamed together',
    [
      [front, selecting('red')],
      [blue, labelled('red')],
    ],
    [],
  ],
  [
    'both deleted',
    [
      [front, none],
      [blue, none],
    ],
    [],
  ],
  [
    "a Service of an operator's pods",
    [
      [selecting('db'), selecting('replica')],
      [blue, blue],
    ],
    [],
  ],
] as const)('%s strands a Service, or does not', ([, versions, blamed]) => {
  const members = versions.map(([before, after]) => ({ namespace: 'shop', before, after }));
  expect(strandedServices(members).map(({ member }) => member.before.kind)).toEqual(blamed);
});
