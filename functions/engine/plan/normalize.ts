import { findFields } from '../../model/field-pattern.ts';
import type { Path } from '../../model/json.ts';
import { listAt, objectAt, removeAt, textAt, valueAt } from '../../model/json.ts';
import { type KubeObject, typeOf } from '../../model/object.ts';
import { contentOf } from '../fields/content.ts';
import { crdType } from '../prerequisites.ts';
import { withoutNulls } from './nulls.ts';

/** A key dropped from stringData would stay for ever, because the server stores it under data. */
function stringDataAsData({ stringData, ...secret }: KubeObject): KubeObject {
  const plain = Object.entries(objectAt(stringData) ?? {});
  if (plain.length === 0) return secret;
  const encoded = plain.map(([key, value]) => [key, Buffer.from(String(value)).toString('base64')]);
  return { ...secret, data: { ...objectAt(secret, 'data'), ...Object.fromEntries(encoded) } };
}

/** A controller fills an aggregated role's rules, and sending any would wipe them until it does so again. */
function withoutAggregatedRules(role: KubeObject): KubeObject {
  const { rules: _rules, ...rest } = role;
  return listAt(role, 'aggregationRule', 'clusterRoleSelectors').length > 0 ? rest : role;
}

/** The server gives a Job without labels those of its pods, but not once it has the owner label. */
function withTemplateLabels(job: KubeObject): KubeObject {
  const labels = job.metadata.labels ?? objectAt(job, 'spec', 'template', 'metadata', 'labels');
  return labels ? { ...job, metadata: { ...job.metadata, labels } } : job;
}

/** An exported Job holds a selector and labels with its old uid, which the server refuses on a new one. */
function withoutGeneratedSelector(exported: KubeObject): KubeObject {
  if (!valueAt(exported, 'spec', 'selector') || valueAt(exported, 'spec', 'manualSelector')) return exported;
  const job = structuredClone(exported);
  removeAt(job, ['spec', 'selector']);
  for (const label of ['controller-uid', 'job-name'].flatMap((name) => [name, `batch.kubernetes.io/${name}`])) {
    removeAt(job, ['metadata', 'labels', label]);
    removeAt(job, ['spec', 'template', 'metadata', 'labels', label]);
  }
  return job;
}

/** A blank bundle only holds the place for an injector's certificate, which sending it again would wipe. */
function withoutBlankCaBundles(object: KubeObject): KubeObject {
  const isBlank = (path: Path) =>
    Buffer.from(textAt(object, ...path) ?? 'set', 'base64')
      .toString()
      .trim() === '';
  const blanks = caBundles.flatMap((steps) => findFields(object, steps)).filter(isBlank);
  const copy = blanks.length > 0 ? structuredClone(object) : object;
  for (const path of blanks) removeAt(copy, path);
  return copy;
}

const caBundles = [
  ['webhooks', '*', 'clientConfig', 'caBundle'],
  ['spec', 'conversion', 'webhook', 'clientConfig', 'caBundle'],
  ['spec', 'caBundle'],
];

const rulesByType: Record<string, (object: KubeObject) => KubeObject> = {
  Secret: stringDataAsData,
  'MutatingWebhookConfiguration.admissionregistration.k8s.io': withoutBlankCaBundles,
  'ValidatingWebhookConfiguration.admissionregistration.k8s.io': withoutBlankCaBundles,
  'APIService.apiregistration.k8s.io': withoutBlankCaBundles,
  [crdType]: withoutBlankCaBundles,
  'ClusterRole.rbac.authorization.k8s.io': withoutAggregatedRules,
  'Job.batch': (job) => withTemplateLabels(withoutGeneratedSelector(job)),
};

/** A manifest as it is sent. `namespace` is empty for a cluster-scoped kind. */
export function normalize(written: KubeObject, namespace: string, crd?: KubeObject): KubeObject {
  const object = contentOf(withoutNulls(written, crd));
  if (namespace) object.metadata.namespace = namespace;
  else delete object.metadata.namespace;
  return rulesByType[typeOf(object)]?.(object) ?? object;
}
