import { typeOf } from '../../model/object.ts';
import { admissionWebhook, versionUnserved } from './api-server.ts';
import { publicRoute, publicService } from './exposure.ts';
import { policyGoes, policyOpens } from './network-policy.ts';
import { aggregation, widerBinding, widerRole } from './rbac.ts';
import type { Rule, Versions } from './rule.ts';
import { hostAccess, scaleToZero } from './workloads.ts';

/** Each rule, with the kinds that it looks at. */
const rules: [types: RegExp, rule: Rule][] = [
  [/./, scaleToZero],
  [/./, hostAccess],
  [/^(Cluster)?Role\.rbac\.authorization\.k8s\.io$/, widerRole],
  [/^ClusterRole\.rbac\.authorization\.k8s\.io$/, aggregation],
  [/^(Cluster)?RoleBinding\.rbac\.authorization\.k8s\.io$/, widerBinding],
  [/^Service$/, publicService],
  [/^(Ingress\.networking\.k8s\.io|\w+Route\.gateway\.networking\.k8s\.io|Route\.route\.openshift\.io)$/, publicRoute],
  [/^NetworkPolicy\.networking\.k8s\.io$/, policyGoes],
  [/^NetworkPolicy\.networking\.k8s\.io$/, policyOpens],
  [/^\w+WebhookConfiguration\.admissionregistration\.k8s\.io$/, admissionWebhook],
  [/^CustomResourceDefinition\.apiextensions\.k8s\.io$/, versionUnserved],
];

/** Why a change to one object deserves a second look. */
export function risksOf(versions: Versions): string[] {
  const object = versions.after ?? versions.before;
  return rules.flatMap(([types, rule]) => (object && types.test(typeOf(object)) ? rule(versions) : []));
}
