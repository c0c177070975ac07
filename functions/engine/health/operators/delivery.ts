// Argo Rollouts, Flagger, Flux, Knative and KEDA.
import type { HealthRule } from '../../../config/health.ts';
import { forKinds, is, onlyData, phaseIs, reasonIs, whenReady } from './expressions.ts';

// A Rollout writes its generations as strings, and before version 0.10 as hashes.
const rolloutIsUnseen = `
  string(status.?observedGeneration.orValue('')).matches('^[0-9]{1,9}$')
    && int(status.observedGeneration) < metadata.?generation.orValue(0)
  || has(status.workloadObservedGeneration) && status.workloadObservedGeneration
    != metadata.?annotations[?'rollout.argoproj.io/workload-generation'].orValue(status.workloadObservedGeneration)`;

const rolloutIsPaused = `${phaseIs('Paused')} || size(status.?pauseConditions.orValue([])) > 0`;

const pauseEndsByItself = `
  status.?pauseConditions.orValue([]).exists(p,
    p.reason == 'CanaryPauseStep' && spec.?strategy.?canary.?steps[?status.?currentStepIndex.orValue(0)].?pause.?duration.hasValue()
    || p.reason == 'BlueGreenPause' && spec.?strategy.?blueGreen.?autoPromotionEnabled.orValue(true)
      && spec.?strategy.?blueGreen.?autoPromotionSeconds.orValue(0) > 0)`;

// Before version 1.0 a Rollout has no phase.
const podsAreUpdated = `
  status.?updatedReplicas.orValue(0) >= spec.?replicas.orValue(1)
  && status.?availableReplicas.orValue(0) >= status.?updatedReplicas.orValue(0)
  && status.?replicas.orValue(0) <= status.?updatedReplicas.orValue(0)`;

const fluxRule = { failed: is('Stalled'), current: `${is('Ready')} && !${is('Reconciling')}` };

export const deliveryRules: HealthRule[] = [
  {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Rollout',
    inProgress: `${rolloutIsUnseen} || status.?controllerPause.orValue(false) && !has(status.pauseConditions) && !(${phaseIs('Degraded')})`,
    failed: `${phaseIs('Degraded')} || !has(status.phase)
      && (${is('InvalidSpec')} || ${is('Progressing', 'False', reasonIs('RolloutAborted', 'ProgressDeadlineExceeded'))})`,
    suspended: `spec.?paused.orValue(false) || (${rolloutIsPaused}) && !(${pauseEndsByItself})`,
    current: `has(status.phase) ? status.phase == 'Healthy' : ${podsAreUpdated} && !(${rolloutIsPaused})`,
  },
  ...forKinds('argoproj.io/v1alpha1', 'AnalysisRun Experiment', {
    failed: phaseIs('Failed', 'Error'),
    suspended: phaseIs('Inconclusive'),
    current: phaseIs('Successful'),
  }),
  ...forKinds('argoproj.io/v1alpha1', 'AnalysisTemplate ClusterAnalysisTemplate', onlyData),

  {
    apiVersion: 'flagger.app/v1beta1',
    kind: 'Canary',
    failed: phaseIs('Failed'),
    suspended: phaseIs('Waiting', 'WaitingPromotion'),
    current: phaseIs('Initialized', 'Succeeded'),
  },
  ...forKinds('flagger.app/v1beta1', 'MetricTemplate AlertProvider', onlyData),

  // A Helm repository of type oci is never reconciled.
  {
    apiVersion: 'source.toolkit.fluxcd.io/v1',
    kind: 'HelmRepository',
    failed: `spec.?type.orValue('') != 'oci' && ${fluxRule.failed}`,
    current: `spec.?type.orValue('') == 'oci' || ${fluxRule.current}`,
  },
  ...forKinds('notification.toolkit.fluxcd.io/v1', 'Alert Provider', onlyData),
  { apiVersion: '*.toolkit.fluxcd.io/v1', ...fluxRule },

  // Knative sets Ready to Unknown while it works, and to False once it has given up.
  { apiVersion: 'serving.knative.dev/v1', failed: is('Ready', 'False'), ...whenReady },
  ...forKinds('operator.knative.dev/v1beta1', 'KnativeServing KnativeEventing', whenReady),
  ...forKinds('eventing.knative.dev/v1', 'Broker Trigger', whenReady),
  { apiVersion: 'sources.knative.dev/v1', ...whenReady },
  { apiVersion: 'messaging.knative.dev/v1', ...whenReady },

  // Active is false whenever there is no load. Fallback is true while the scaler's metrics fail.
  ...forKinds('keda.sh/v1alpha1', 'ScaledObject ScaledJob', {
    current: `${is('Paused')} || ${is('Ready')} && !${is('Fallback')}`,
  }),
  ...forKinds('keda.sh/v1alpha1', 'TriggerAuthentication ClusterTriggerAuthentication', onlyData),
];
