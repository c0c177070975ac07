import { expect, test } from 'vitest';
import { conditions, judge, objectOf } from './support.ts';

test.for([
  ['unknown', undefined],
  ['unknown', {}],
  ['unknown', { url: 'https://example.com', observedGeneration: 2 }],
  ['unknown', { phase: 'Glazed' }],
  ['unknown', { phase: 'Paused' }],
  ['unknown', conditions('Active=False', 'Degraded=False')],
  ['ready', { phase: 'Running' }],
  ['ready', { state: 'HEALTH_OK', desiredState: 'Failed', lastRunStatus: 'Failed' }],
  ['ready', { ready: true, error: '' }],
  ['ready', conditions('Ready=True', 'Active=False', 'BackupSucceeded=False', 'Paused=False')],
  ['ready', conditions('Available=True', 'Progressing=True/NewReplicaSetAvailable', 'UpgradeAvailable=False')],
  ['ready', conditions('Ready=False', 'Ready=True')],
  ['ready', conditions('Ready=True@2', 'Installed=True@1')],
  ['ready', { state: 'Completed', ...conditions('RollbackSucceeded=Unknown') }],
  ['ready', { parents: [conditions('Accepted=True@2')], history: [{ phase: 'Failed' }] }],
  ['progressing', { phase: 'Provisioning' }],
  ['progressing', { state: 'NotReady' }],
  ['progressing', { updateStatus: 'in-progress' }],
  ['progressing', { phase: 'Upgrading', ...conditions('Ready=True') }],
  ['progressing', { phase: 'Failed', observedGeneration: 1 }],
  ['progressing', { phase: 'Ready', observedGeneration: '1' }],
  ['progressing', { ready: false }],
  ['progressing', { replicas: 3, readyReplicas: 2 }],
  ['progressing', conditions('Ready=False')],
  ['progressing', conditions('Available=Unknown')],
  ['progressing', conditions('Ready=True', 'Synced=False')],
  ['progressing', conditions('Ready=True', 'Reconciling=True')],
  ['progressing', conditions('Accepted=True@1')],
  ['progressing', conditions('Degraded=True', 'Progressing=True')],
  ['progressing', conditions('DatabaseReady=False', 'CacheReady=True')],
  ['progressing', { parents: [conditions('Accepted=True'), conditions('Accepted=False')] }],
  ['progressing', { components: { cache: { state: 'Error' } } }],
  ['failed', { phase: 'Failed' }],
  ['failed', { state: 'ConfigError' }],
  ['failed', conditions('Ready=True', 'Degraded=True')],
  ['failed', conditions('Failed=True')],
  ['failed', conditions('Stalled=True')],
  ['failed', conditions('Succeeded=False')],
  ['failed', conditions('Available=True', 'Progressing=False/ProgressDeadlineExceeded')],
])('a kind with no rule is %s with the status %j', async ([state, status]) => {
  expect((await judge(objectOf('example.com/v1/Kiln', status))).state).toBe(state);
});

test("the reason is in the controller's own words", async () => {
  const status = { phase: 'Failed', message: 'The door is open' };
  expect((await judge(objectOf('example.com/v1/Kiln', status))).why).toBe('its phase is Failed: The door is open');
});

const balancer = { spec: { type: 'LoadBalancer' } };
const autoscaler = 'autoscaling/v2/HorizontalPodAutoscaler';

test.for([
  [objectOf('v1/Service', { loadBalancer: {} }), undefined],
  [objectOf('v1/Service', { loadBalancer: { ingress: [{ ip: '192.0.2.1' }] } }, balancer), undefined],
  [objectOf('v1/Service', { loadBalancer: {} }, balancer), 'it has no address yet'],
  [objectOf('networking.k8s.io/v1/Ingress', { loadBalancer: {} }), 'it has no address yet'],
  [objectOf(autoscaler, conditions('AbleToScale=True', 'ScalingActive=False/ScalingDisabled')), undefined],
  [objectOf(autoscaler, conditions('AbleToScale=False/FailedGetScale')), 'it cannot scale: FailedGetScale'],
  [objectOf(autoscaler, conditions('ScalingActive=False/NoMetrics')), 'it cannot scale: NoMetrics'],
])('what a cluster may have no controller for is shown, and does not block: %#', async ([object, why]) => {
  expect(await judge(object)).toEqual(why ? { state: 'unknown', why } : { state: 'ready' });
});
