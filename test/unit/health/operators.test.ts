import { expect, test } from 'vitest';
import { healthExpressions, healthRule } from '../../../functions/config/health.ts';
import { operatorRules } from '../../../functions/engine/health/operators/index.ts';
import { compilePredicate } from '../../../functions/scripting/cel.ts';
import { conditions, judge, objectOf } from './support.ts';

test('each rule is one that a user could write, and passes no object without a status unless it is only data', () => {
  for (const rule of operatorRules) {
    expect(healthRule.parse(rule)).toEqual(rule);
    for (const source of healthExpressions.flatMap((key) => rule[key] ?? [])) {
      const answer = compilePredicate(source)({ metadata: {}, spec: {} });
      expect(answer.value === true, source).toBe(source === 'true');
      expect(answer.error, source).not.toBe('bad value');
    }
  }
});

const rollout = 'argoproj.io/v1alpha1/Rollout';
const paused = (reason) => ({ phase: 'Paused', currentStepIndex: 1, pauseConditions: [{ reason }] });
const canary = (pause) => ({ spec: { strategy: { canary: { steps: [{ setWeight: 20 }, { pause }] } } } });
const blueGreen = (settings) => ({ spec: { strategy: { blueGreen: settings } } });
const route = 'gateway.networking.k8s.io/v1/HTTPRoute';
const parent = (name, ...written) => ({ parentRef: { name }, ...conditions(...written) });
const attachedTo = (...names) => ({ spec: { parentRefs: names.map((name) => ({ name })) } });
const bucket = 's3.aws.upbound.io/v1beta1/Bucket';
const elasticsearch = 'elasticsearch.k8s.elastic.co/v1/Elasticsearch';

test.for([
  [rollout, 'progressing', undefined],
  [rollout, 'ready', { phase: 'Healthy', observedGeneration: '2' }],
  [rollout, 'progressing', { phase: 'Healthy', observedGeneration: '1' }],
  [rollout, 'progressing', { phase: 'Degraded', observedGeneration: '1' }],
  [rollout, 'suspended', paused('CanaryPauseStep'), canary({})],
  [rollout, 'progressing', paused('CanaryPauseStep'), canary({ duration: '5m' })],
  [rollout, 'suspended', paused('BlueGreenPause'), blueGreen({ autoPromotionEnabled: false })],
  [rollout, 'progressing', paused('BlueGreenPause'), blueGreen({ autoPromotionSeconds: 30 })],
  [rollout, 'progressing', { phase: 'Paused', controllerPause: true }, canary({})],
  ['flagger.app/v1beta1/Canary', 'suspended', { phase: 'WaitingPromotion' }],
  [route, 'ready', { parents: [parent('a', 'Accepted=True@2'), parent('old', 'Accepted=False@1')] }, attachedTo('a')],
  [
    route,
    'progressing',
    { parents: [parent('a', 'Accepted=True@2'), parent('b', 'Accepted=True@1')] },
    attachedTo('a', 'b'),
  ],
  [route, 'progressing', { parents: [parent('a', 'Accepted=True', 'ResolvedRefs=False/BackendNotFound')] }],
  [route, 'failed', { parents: [parent('a', 'Accepted=False/UnsupportedValue')] }],
  [route, 'progressing', { parents: [] }],
  ['cert-manager.io/v1/Certificate', 'progressing', conditions('Ready=True', 'Issuing=True')],
  ['cert-manager.io/v1/Certificate', 'progressing', conditions('Ready=True@1')],
  ['cert-manager.io/v1/Certificate', 'failed', conditions('Ready=False', 'Issuing=False/Failed')],
  [bucket, 'progressing', conditions('Ready=True', 'Synced=False/ReconcileError')],
  [bucket, 'ready', conditions('Ready=True', 'Synced=False/ReconcilePaused')],
  ['aws.upbound.io/v1beta1/ProviderConfig', 'ready', undefined],
  ['sqs.services.k8s.aws/v1alpha1/Queue', 'failed', conditions('ACK.Terminal=True')],
  ['keda.sh/v1alpha1/ScaledObject', 'ready', conditions('Ready=True', 'Active=False')],
  ['helm.toolkit.fluxcd.io/v2/HelmRelease', 'failed', conditions('Ready=False', 'Stalled=True')],
  ['source.toolkit.fluxcd.io/v1/HelmRepository', 'ready', undefined, { spec: { type: 'oci' } }],
  ['postgresql.cnpg.io/v1/Cluster', 'suspended', { phase: 'Waiting for user action' }],
  [elasticsearch, 'ready', { phase: 'Ready', health: 'yellow', availableNodes: 1 }],
  [elasticsearch, 'progressing', { phase: 'Ready', health: 'yellow', availableNodes: 3 }],
  ['monitoring.coreos.com/v1/ServiceMonitor', 'ready', undefined],
])('%s is %s with the status %j', async ([type, state, status, more]) => {
  expect((await judge(objectOf(type, status, { spec: {}, ...more }))).state).toBe(state);
});

test("an aborted rollout fails with the operator's own message", async () => {
  const status = { phase: 'Degraded', abort: true, message: 'RolloutAborted: the metric error-rate failed' };
  expect(await judge(objectOf(rollout, status, { spec: {} }))).toEqual({
    state: 'failed',
    why: expect.stringContaining(status.message),
  });
});
