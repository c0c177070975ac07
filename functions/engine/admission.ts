import { isDeepStrictEqual } from 'node:util';
import type { StatusError } from '../kubernetes/failures.ts';
import { formatJson, type Json, listAt, objectAt, textAt, valueAt } from '../model/json.ts';
import { type KubeObject, type ObjectId, typeOf } from '../model/object.ts';
import { contentOf } from './fields/content.ts';

// A dry run is judged by the cluster as it is. A refusal by admission control may therefore end once the same change
// has altered the rule that refuses, or something that the rule reads. Any other change leaves the refusal an error.

export const admissionGroup = 'admissionregistration.k8s.io';

export type Refusal =
  | { by: 'webhook'; name: string }
  | { by: 'policy'; name: string; binding: string }
  /** `needs` gives the limit that each resource would take. One that the object fails to specify fits no limit. */
  | { by: 'quota'; name: string; needs: Map<string, number> }
  | { by: 'limits' }
  | { by: 'pod-security' };

/** One object as it is and as it will be. It has no `before` if it is created, and no `after` if it is deleted. */
export interface Edit {
  id: ObjectId;
  before?: KubeObject;
  after?: KubeObject;
}

/** A webhook configuration, a policy or a policy's binding. */
export function isAdmissionRule({ group }: Pick<ObjectId, 'group'>): boolean {
  return group === admissionGroup;
}

/** Undefined unless admission control refused the request. */
export function refusalOf({ message }: Pick<StatusError, 'message'>): Refusal | undefined {
  const webhook = /webhook "(.*?)"/.exec(message)?.[1];
  if (webhook) return { by: 'webhook', name: webhook };
  const [, policy, binding = ''] = /AdmissionPolicy '(.*?)'(?: with binding '(.*?)')?/.exec(message) ?? [];
  if (policy) return { by: 'policy', name: policy, binding };
  const quota = /(?:exceeded|failed) quota: (.*?)[,:]/.exec(message)?.[1];
  if (quota) return { by: 'quota', name: quota, needs: needsIn(message) };
  if (/(usage|ratio) per (Container|Pod|PersistentVolumeClaim) is/.test(message)) return { by: 'limits' };
  return message.includes('violates PodSecurity') ? { by: 'pod-security' } : undefined;
}

/** Whether this is the rule that refused an object of the namespace. */
export function isRefuser(refusal: Refusal, namespace: string, rule: KubeObject): boolean {
  const { name } = rule.metadata;
  const isHere = rule.metadata.namespace === namespace;
  switch (refusal.by) {
    case 'webhook':
      return rule.kind.endsWith('WebhookConfiguration') && decidingPart(refusal, rule) !== undefined;
    case 'policy':
      if (rule.kind.endsWith('AdmissionPolicyBinding')) return name === refusal.binding;
      return rule.kind.endsWith('AdmissionPolicy') && name === refusal.name;
    case 'quota':
      return typeOf(rule) === 'ResourceQuota' && isHere && name === refusal.name;
    case 'limits':
      return typeOf(rule) === 'LimitRange' && isHere;
    case 'pod-security':
      return false;
  }
}

/** `rules` are the live objects that refused. There are none if Lockstep may not read them. */
export function mayEnd(refusal: Refusal, namespace: string, rules: KubeObject[], edit: Edit): boolean {
  const { id, before, after } = edit;
  if (before && isRefuser(refusal, namespace, before)) {
    if (!after) return true;
    if (refusal.by === 'quota') return makesRoom(refusal.needs, before, after);
    return !isDeepStrictEqual(decidingPart(refusal, before), decidingPart(refusal, after));
  }
  if (typeOf(id) === 'Namespace')
    return id.name === namespace && changedKeys(edit).some((key) => readsKey(refusal, rules, key));
  if (refusal.by === 'policy') return isParameter(rules, namespace, edit);
  // A LimitRange gives a pod the defaults that a quota or another LimitRange then judges.
  if (typeOf(id) !== 'LimitRange' || id.namespace !== namespace) return false;
  if (refusal.by !== 'quota') return refusal.by === 'limits';
  return [...refusal.needs].some(
    ([resource, need]) => /cpu|memory|ephemeral/.test(resource) && (before || need === Number.POSITIVE_INFINITY),
  );
}

function decidingPart(refusal: Refusal, rule: KubeObject): Json | undefined {
  if (refusal.by !== 'webhook') return rule.spec;
  return listAt(rule, 'webhooks').find((webhook) => textAt(webhook, 'name') === refusal.name);
}

function changedKeys({ before, after }: Edit): string[] {
  if (!before || !after) return [];
  return ['labels', 'annotations'].flatMap((field) => {
    const [old, next] = [before, after].map((version) => objectAt(contentOf(version), 'metadata', field));
    return Object.keys({ ...old, ...next }).filter((key) => old?.[key] !== next?.[key]);
  });
}

/** Whether the rule's selectors or expressions name this label or annotation of a Namespace. */
function readsKey(refusal: Refusal, rules: KubeObject[], key: string): boolean {
  if (refusal.by === 'pod-security') return key.startsWith('pod-security.kubernetes.io/');
  if (refusal.by !== 'webhook' && refusal.by !== 'policy') return false;
  const names = (rule: KubeObject) => {
    const words = formatJson(decidingPart(refusal, rule)).split(/[^\w./-]+/);
    return words.some((word) => word === key || word.endsWith(`.${key}`));
  };
  return rules.length === 0 || rules.some(names);
}

/** The kind and the reference that say where a policy finds its parameters. */
export function parametersOf(rules: KubeObject[]) {
  const find = (field: string) => rules.map((rule) => objectAt(rule, 'spec', field)).find(Boolean);
  const [type, reference] = [find('paramKind'), find('paramRef')];
  const [apiVersion, kind] = [textAt(type, 'apiVersion'), textAt(type, 'kind')];
  if (!apiVersion || !kind || !reference) return undefined;
  return { apiVersion, kind, name: textAt(reference, 'name'), namespace: textAt(reference, 'namespace') };
}

function isParameter(rules: KubeObject[], namespace: string, { id }: Edit): boolean {
  const wanted = parametersOf(rules);
  if (wanted?.kind !== id.kind || (wanted.name ?? id.name) !== id.name) return false;
  return id.namespace === '' || id.namespace === (wanted.namespace ?? namespace);
}

function makesRoom(needs: Map<string, number>, before: KubeObject, after: KubeObject): boolean {
  const scopesOf = (quota: KubeObject) => ['scopes', 'scopeSelector'].map((key) => valueAt(quota, 'spec', key));
  if (!isDeepStrictEqual(scopesOf(before), scopesOf(after))) return true;
  if (needs.size === 0) return !isDeepStrictEqual(before.spec, after.spec);
  return [...needs].every(([resource, need]) => {
    const limit = valueAt(after, 'spec', 'hard', resource);
    // The margin is for rounding, as in 100m + 200m.
    return limit === undefined || !(amountOf(String(limit)) < need * (1 - 1e-12));
  });
}

function needsIn(message: string): Map<string, number> {
  const unspecified = /must specify (.*)/.exec(message)?.[1];
  if (unspecified) {
    const resources = unspecified.split('; ').flatMap((part) => part.replace(/ for: .*/, '').split(','));
    return new Map(resources.map((resource) => [resource, Number.POSITIVE_INFINITY]));
  }
  const needs = new Map<string, number>();
  for (const [, list = ''] of message.matchAll(/(?:requested|used): (\S+)/g)) {
    for (const [, resource = '', amount = ''] of list.matchAll(/([^,=]+)=([^,]+)/g))
      needs.set(resource, (needs.get(resource) ?? 0) + amountOf(amount));
  }
  return needs;
}

/** A quantity such as 500m or 2Gi, as a number. */
function amountOf(quantity: string): number {
  const [, digits, prefix, binary] = /^(.*\d)([numkKMGTPE])(i?)$/.exec(quantity) ?? [];
  if (!prefix) return Number(quantity);
  const power = 'num kMGTPE'.indexOf(prefix.replace('K', 'k')) - 3;
  return Number(digits) * (binary ? 1024 : 1000) ** power;
}
