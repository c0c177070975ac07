import { dump } from 'js-yaml';

// Small manifests for tests. They name no namespace, so they go to the stack's.

export function yaml(...objects: object[]): string {
  return objects.map((object) => dump(object, { noRefs: true })).join('---\n');
}

/** lockstep.yaml. A stack's folder is its name, unless it says otherwise. */
export function stacksFile(
  namespace: string,
  ...stacks: (string | { name: string; [key: string]: unknown })[]
): string {
  const entries = stacks.map((stack) => (typeof stack === 'string' ? { name: stack } : stack));
  return yaml({ stacks: entries.map((entry) => ({ path: entry.name, cluster: 'staging', namespace, ...entry })) });
}

export function configMap(name: string, data: object = { key: 'value' }, metadata: object = {}) {
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, ...metadata }, data };
}

export function secret(name: string, stringData: object, metadata: object = {}) {
  return { apiVersion: 'v1', kind: 'Secret', metadata: { name, ...metadata }, stringData };
}

export function service(name: string, spec: object = {}, metadata: object = {}) {
  return {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name, ...metadata },
    spec: { ports: [{ name: 'http', port: 80 }], ...spec },
  };
}

interface Workload {
  image?: string;
  metadata?: object;
  container?: object;
  pod?: object;
  /** Anything else goes into the spec. */
  [key: string]: unknown;
}

export function workload(
  kind: string,
  name: string,
  { image = `${name}:1.0`, metadata, container, pod, ...spec }: Workload = {},
) {
  const labels = { app: name };
  const template = { metadata: { labels }, spec: { containers: [{ name: 'main', image, ...container }], ...pod } };
  return {
    apiVersion: 'apps/v1',
    kind,
    metadata: { name, ...metadata },
    spec: { selector: { matchLabels: labels }, template, ...spec },
  };
}

export function deployment(name: string, options?: Workload) {
  return workload('Deployment', name, options);
}

export function job(name: string, { image = `${name}:1.0`, metadata, container, pod, ...spec }: Workload = {}) {
  const template = { spec: { restartPolicy: 'Never', containers: [{ name: 'main', image, ...container }], ...pod } };
  return {
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: { name, ...metadata },
    spec: { backoffLimit: 0, template, ...spec },
  };
}

/** A CRD for the kind Widget. Without a schema, its spec may hold anything. */
export function widgetDefinition(group: string, { spec = {}, versions = ['v1'], metadata = {} } = {}) {
  const open = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
  const properties = { spec: Object.keys(spec).length > 0 ? { type: 'object', properties: spec } : open, status: open };
  const version = (name: string, index: number) => ({
    name,
    served: true,
    storage: index === 0,
    subresources: { status: {} },
    schema: { openAPIV3Schema: { type: 'object', properties } },
  });
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `widgets.${group}`, ...metadata },
    spec: { group, scope: 'Namespaced', names: { kind: 'Widget', plural: 'widgets' }, versions: versions.map(version) },
  };
}

export function widget(group: string, spec: object, { version = 'v1', metadata = {} } = {}) {
  return { apiVersion: `${group}/${version}`, kind: 'Widget', metadata: { name: 'one', ...metadata }, spec };
}

/** The stack `shop`, of ConfigMaps with one value each. Those named `fixed…` are immutable, so a new value replaces them. */
export function shopFiles(namespace: string, values: Record<string, string>, settings: object = {}) {
  const replaceable = { annotations: { 'lockstep.dev/replace': 'allow' } };
  const manifests = Object.entries(values).map(([name, value]) =>
    name.startsWith('fixed')
      ? { ...configMap(name, { value }, replaceable), immutable: true }
      : configMap(name, { value }),
  );
  return {
    'lockstep.yaml': stacksFile(namespace, { name: 'shop', ...settings }),
    'shop/objects.yaml': yaml(...manifests),
  };
}

export function namespaceNamed(name: string, metadata: object = {}) {
  return { apiVersion: 'v1', kind: 'Namespace', metadata: { name, ...metadata } };
}
