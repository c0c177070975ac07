import { expect, test } from 'vitest';
import { mayEnd, refusalOf } from '../../../functions/engine/admission.ts';
import { idOf } from '../../../functions/model/object.ts';
import { configMap, namespaceNamed } from '../../sandbox/manifests.ts';

const inShop = (kind, spec) => ({ apiVersion: 'v1', kind, metadata: { name: 'main', namespace: 'shop' }, spec });
const rule = (kind, rest) => ({
  apiVersion: 'admissionregistration.k8s.io/v1',
  kind,
  metadata: { name: 'a' },
  ...rest,
});
const helps = (message, before, after, rules = []) =>
  mayEnd(refusalOf({ message }), 'shop', rules, { id: idOf(before ?? after), before, after });
const labelled = (key) => [namespaceNamed('shop'), namespaceNamed('shop', { labels: { [key]: 'yes' } })] as const;

test.for([
  [{ cpu: '300m', memory: '1536Mi' }, true],
  [{ cpu: '0.3' }, true],
  [{ cpu: '1', memory: '1.5G' }, false],
  [{ cpu: '200m', memory: '1Gi', pods: '9' }, false],
])('a quota of %j has room: %s', ([hard, hasRoom]) => {
  const message =
    'exceeded quota: main, requested: cpu=100m,memory=512Mi, used: cpu=200m,memory=1Gi, limited: cpu=200m,memory=1Gi';
  const before = inShop('ResourceQuota', { hard: { cpu: '200m', memory: '1Gi' } });
  expect(helps(message, before, inShop('ResourceQuota', { hard }))).toBe(hasRoom);
});

test('a new LimitRange may give the default that a quota demands, but it frees no room', () => {
  const limits = inShop('LimitRange', {});
  expect(helps('failed quota: main: must specify limits.cpu for: web', undefined, limits)).toBe(true);
  expect(helps('exceeded quota: main, requested: cpu=1, used: cpu=1, limited: cpu=1', undefined, limits)).toBe(false);
});

test("a Namespace's label counts only if the rule reads it", () => {
  const namespaceSelector = { matchExpressions: [{ key: 'example.com/exempt', operator: 'DoesNotExist' }] };
  const rules = [rule('ValidatingWebhookConfiguration', { webhooks: [{ name: 'guard', namespaceSelector }] })];
  const denial = 'admission webhook "guard" denied the request';
  expect(helps(denial, ...labelled('example.com/exempt'), rules)).toBe(true);
  expect(helps(denial, ...labelled('team'), rules)).toBe(false);
  expect(helps('violates PodSecurity', ...labelled('pod-security.kubernetes.io/enforce'))).toBe(true);
  expect(helps('violates PodSecurity', ...labelled('team'))).toBe(false);
});

test("only a policy's own parameters count", () => {
  const rules = [
    rule('ValidatingAdmissionPolicy', { spec: { paramKind: { apiVersion: 'v1', kind: 'ConfigMap' } } }),
    rule('ValidatingAdmissionPolicyBinding', { spec: { paramRef: { name: 'ceilings' } } }),
  ];
  const denial = "ValidatingAdmissionPolicy 'a' with binding 'a' denied request";
  const counts = (name, namespace) => helps(denial, undefined, configMap(name, {}, { namespace }), rules);
  expect([counts('ceilings', 'shop'), counts('ceilings', 'blog'), counts('other', 'shop')]).toEqual([
    true,
    false,
    false,
  ]);
});
