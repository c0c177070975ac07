import { hiddenValue } from '../../../functions/model/plan.ts';

export const head = '4f9c2d17a0b3e5f6a7b8c9d0e1f2a3b4c5d6e7f8';
export const base = '91e07ab3c4d5e6f708192a3b4c5d6e7f80912a3b';
export const showCommand = "lockstep show 42 --state 's3://lockstep-state/repositories/1296269/?table=leases'";
export const pause = { by: 'writer', reason: 'database failover', at: '2026-03-02T08:05:00Z' };

export function change(action, title, rest = {}) {
  const [kind, ...place] = title.split('/');
  const [name, namespace = ''] = place.reverse();
  const destroys = action === 'delete' || action === 'replace';
  return {
    group: ['Deployment', 'StatefulSet'].includes(kind) ? 'apps' : '',
    kind,
    namespace,
    name,
    action,
    cause: action === 'unchanged' ? undefined : 'edit',
    fields: [],
    notes: [],
    warnings: [],
    ...(destroys && { uid: `uid-${name}`, needsApproval: true }),
    ...rest,
  };
}

export function stack(name, changes, rest = {}) {
  return { name, cluster: name.split('-').at(-1), changes, errors: [], warnings: [], ...rest };
}

export function planned(stacks, rest = {}) {
  return { outcome: 'planned', head, base, stacks, errors: [], warnings: [], ...rest };
}

export function run(rest = {}) {
  const started = { commit: head, by: '#42', startedAt: '2026-03-02T09:00:00Z' };
  return { ...started, status: 'applied', health: 'healthy', applied: { update: 1 }, held: [], errors: [], ...rest };
}

export function progress(name, status, rest = {}) {
  return { stack: name, cluster: name.split('-').at(-1), status, ...rest };
}

/** By default, of a stack that is applied and healthy. */
export function dashboardRow(name, rest = {}, status = 'applied', more = {}) {
  const seen = { health: 'healthy', seenAt: '2026-03-02T09:01:00Z' };
  const whole = progress(name, status, { ...(status === 'applied' && { run: run() }), ...more });
  return { status: whole, applied: { commit: head, pull: 42 }, seen, images: { names: ['web:1'] }, drift: 0, ...rest };
}

export function dashboardOf(stacks, rest = {}) {
  return { stacks, driftIssues: new Map(), statusCommand: 'lockstep status --state STATE', ...rest };
}

export const times = (length, make) => Array.from({ length }, (_, index) => make(index));

export const container = ['spec', 'template', 'spec', 'containers', { item: 'web' }];

export function newImage(namespace = 'shop') {
  return change('update', `Deployment/${namespace}/web`, {
    fields: [
      {
        path: [...container, 'image'],
        before: 'registry.example.com/shop/web:1.4',
        after: 'registry.example.com/shop/web:1.5',
      },
    ],
    restartsPods: true,
    source: { file: 'apps/shop/base/web.yaml', line: 1 },
  });
}

const settings = (timeout) =>
  `${times(12, (n) => `pool.${n}.size = 8`).join('\n')}\ntimeout = ${timeout}\nretries = 3\n`;

/** One of nearly everything that a plan can hold. */
export const mixedStacks = [
  stack('shop-staging', [newImage('shop-staging'), change('unchanged', 'Service/shop-staging/web')]),
  stack('shop-prod', [
    newImage(),
    change('create', 'ConfigMap/shop/settings-9tk4f2', {
      predecessor: 'settings-5bm7c8',
      fields: [{ path: ['data', 'app.conf'], before: settings(30), after: settings(60) }],
    }),
    change('delete', 'ConfigMap/shop/settings-5bm7c8', { successor: 'settings-9tk4f2', needsApproval: undefined }),
    change('update', 'Secret/shop/database', {
      fields: [{ path: ['data', 'password'], before: hiddenValue, after: hiddenValue }],
    }),
    change('create', 'Service/shop/metrics', {
      risks: ['It becomes reachable from outside the cluster, at 192.0.2.7.'],
      fields: [
        { path: ['metadata', 'labels'], after: { app: 'web' } },
        { path: ['spec'], after: { selector: { app: 'web' }, ports: [{ name: 'metrics', port: 9090 }] } },
      ],
    }),
    change('replace', 'Job/shop/migrate', {
      fields: [{ path: [...container, 'env', { item: 'TARGET' }, 'value'], before: '41', after: '42' }],
      notes: ['spec.template cannot change, and the Job has lockstep.dev/replace: allow.'],
    }),
    change('delete', 'Namespace/shop-preview', {
      takesAlong: [
        { kind: 'Deployment', count: 2 },
        { kind: 'PersistentVolumeClaim', count: 1 },
      ],
      fields: [{ path: ['metadata', 'labels'], before: { team: 'shop' } }],
    }),
    change('adopt', 'ServiceAccount/shop/web', { warnings: ['Argo CD also claims this object.'] }),
    change('forget', 'PersistentVolumeClaim/shop/uploads', { notes: ['Deleting it needs lockstep.dev/prune: allow.'] }),
    change('update', 'Deployment/shop/worker', {
      cause: 'drift',
      fields: [
        {
          path: ['spec', 'replicas'],
          before: 5,
          after: 2,
          takenFrom: { manager: 'kubectl-edit', at: '2026-03-01T22:14:09Z' },
        },
      ],
    }),
    change('delete', 'CronJob/shop/nightly-report', {
      cause: 'backlog',
      fields: [{ path: ['spec'], before: { schedule: '0 3 * * *' } }],
    }),
  ]),
  stack('search-prod', [change('unchanged', 'StatefulSet/search/index')], { pause }),
  stack('shop-lab', [], {
    optional: true,
    unreachable: true,
    errors: [{ message: 'Cluster lab cannot be reached: connect ETIMEDOUT 192.0.2.10:443' }],
  }),
];
