import { yaml } from '../sandbox/manifests.ts';

export const changed = 10;

export interface Workload {
  namespace: string;
  size: number;
  /** Each one differs from any other in `changed` images. */
  revision?: number;
  /** The Deployments declare no replicas. Otherwise they declare none to run, so that no pod takes a processor. */
  autoscaled?: boolean;
}

/** Ten objects for each application, of eight kinds. */
export function applications({ namespace, size, revision = 0, autoscaled }: Workload) {
  return Array.from({ length: size / 10 }, (_, index) => {
    const app = `app${index}`;
    const object = (apiVersion, kind, name, body = {}) => {
      return { apiVersion, kind, metadata: { name, namespace, labels: { app, team: 'shop' } }, ...body };
    };
    const deployment = (name, tag) => {
      const container = {
        name: 'main',
        image: `example.com/${app}:${tag}`,
        ports: [{ containerPort: 8080 }],
        env: Array.from({ length: 8 }, (_, at) => ({ name: `SETTING_${at}`, value: String(at) })),
        resources: { requests: { cpu: '100m', memory: '128Mi' } },
        readinessProbe: { httpGet: { path: '/ready', port: 8080 } },
      };
      const template = {
        metadata: { labels: { app: name } },
        spec: { serviceAccountName: app, containers: [container] },
      };
      const spec = { ...(!autoscaled && { replicas: 0 }), selector: { matchLabels: { app: name } }, template };
      return object('apps/v1', 'Deployment', name, { spec });
    };
    const settings = Array.from({ length: 10 }, (_, at) => [`key${at}`, 'value '.repeat(8)]);
    const rbac = 'rbac.authorization.k8s.io';
    return [
      object('v1', 'ServiceAccount', app),
      object('v1', 'ConfigMap', app, { data: Object.fromEntries(settings) }),
      object('v1', 'ConfigMap', `${app}-flags`, { data: { beta: 'false' } }),
      object('v1', 'Secret', app, { data: { token: btoa('example') } }),
      object(`${rbac}/v1`, 'Role', app, { rules: [{ apiGroups: [''], resources: ['configmaps'], verbs: ['get'] }] }),
      object(`${rbac}/v1`, 'RoleBinding', app, {
        roleRef: { apiGroup: rbac, kind: 'Role', name: app },
        subjects: [{ kind: 'ServiceAccount', name: app, namespace }],
      }),
      object('v1', 'Service', app, { spec: { selector: { app }, ports: [{ port: 80, targetPort: 8080 }] } }),
      object('networking.k8s.io/v1', 'NetworkPolicy', app, {
        spec: { podSelector: { matchLabels: { app } }, ingress: [{ from: [{ podSelector: {} }] }] },
      }),
      deployment(app, `1.${index < changed ? revision : 0}`),
      deployment(`${app}-worker`, '1.0'),
    ];
  });
}

/** One file for each application. */
export function filesOf(workload: Workload, prefix = ''): Record<string, string> {
  return Object.fromEntries(applications(workload).map((objects, at) => [`${prefix}app${at}.yaml`, yaml(...objects)]));
}
