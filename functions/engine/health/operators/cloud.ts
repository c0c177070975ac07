// Crossplane, AWS Controllers for Kubernetes, Config Connector, Cluster API and Karpenter.
import type { HealthRule } from '../../../config/health.ts';
import { forKinds, is, onlyData, phaseIs, reasonIs, whenReady } from './expressions.ts';

// Ready stays true after a failed update, which only Synced shows. A paused resource is left as it is on purpose.
const managedResource = {
  suspended: `!${is('Ready')} && ${is('Synced', 'False', reasonIs('ReconcilePaused'))}`,
  current: `${is('Ready')} && !${is('Synced', 'False', `!(${reasonIs('ReconcilePaused')})`)} && !${is('LastAsyncOperation', 'False')}`,
};

const providerSettings = '*ProviderConfig *ProviderConfigUsage StoreConfig';

const hasFailed = `${phaseIs('Failed')} || has(status.failureReason) || has(status.failureMessage)`;

/** The contract v1beta1 sums up in Ready, and v1beta2 in Available. */
const isNotDown = ['Ready', 'Available'].map((type) => `!${is(type, 'False')} && !${is(type, 'Unknown')}`).join(' && ');

export const cloudRules: HealthRule[] = [
  ...forKinds('pkg.crossplane.io/v1', 'Provider Configuration Function', {
    current: `${is('Installed')} && ${is('Healthy')}`,
  }),
  {
    apiVersion: 'pkg.crossplane.io/v1',
    kind: '*Revision',
    current: `(${is('Healthy')} || ${is('RevisionHealthy')}) && !${is('RuntimeHealthy', 'False')}`,
  },
  ...forKinds('pkg.crossplane.io/v1', '*Config Lock', onlyData),
  { apiVersion: 'apiextensions.crossplane.io/v1', kind: 'CompositeResourceDefinition', current: is('Established') },
  ...forKinds('apiextensions.crossplane.io/v1', 'Composition CompositionRevision EnvironmentConfig', onlyData),
  ...['*.crossplane.io/v1', '*.upbound.io/v1'].flatMap((apiVersion) =>
    forKinds(apiVersion, providerSettings, onlyData),
  ),
  // Only a provider's groups hold managed resources. Crossplane's other kinds fall to the general rules.
  ...['*.*.crossplane.io', 'helm.crossplane.io', 'kubernetes.crossplane.io', '*.*.upbound.io', 'tf.upbound.io'].map(
    (group) => ({ apiVersion: `${group}/v1`, ...managedResource }),
  ),

  { apiVersion: '*.services.k8s.aws/v1alpha1', failed: is('ACK.Terminal'), current: is('ACK.ResourceSynced') },

  { apiVersion: 'core.cnrm.cloud.google.com/v1beta1', current: 'status.healthy' },
  { apiVersion: 'customize.core.cnrm.cloud.google.com/v1beta1', current: 'status.healthy' },
  { apiVersion: '*.cnrm.cloud.google.com/v1beta1', ...whenReady },

  {
    apiVersion: 'cluster.x-k8s.io/v1beta1',
    kind: 'Cluster',
    failed: hasFailed,
    current: `${phaseIs('Provisioned')} && ${isNotDown}`,
  },
  ...forKinds('cluster.x-k8s.io/v1beta1', 'Machine MachineDeployment', {
    failed: hasFailed,
    current: `${phaseIs('Running')} && ${isNotDown} && !${is('RollingOut')}`,
  }),
  // A pool whose size an autoscaler sets is in the phase Scaling whenever that acts.
  {
    apiVersion: 'cluster.x-k8s.io/v1beta1',
    kind: 'MachinePool',
    failed: hasFailed,
    current: `${phaseIs('Running', 'Scaling')} && ${isNotDown}`,
  },
  {
    apiVersion: 'cluster.x-k8s.io/v1beta1',
    kind: 'MachineHealthCheck',
    current: 'status.?currentHealthy.orValue(0) >= status.?expectedMachines.orValue(0)',
  },
  { apiVersion: 'addons.cluster.x-k8s.io/v1beta1', kind: 'ClusterResourceSet', current: is('ResourcesApplied') },
  { apiVersion: '*.cluster.x-k8s.io/v1beta1', kind: '*Template', ...onlyData },
  {
    apiVersion: 'controlplane.cluster.x-k8s.io/v1beta1',
    kind: '*ControlPlane',
    inProgress: `${is('EKSControlPlaneUpdating')} || ${is('RollingOut')}`,
    failed: hasFailed,
    current: `(status.?ready.orValue(false) || ${is('Available')}) && ${isNotDown}`,
  },

  ...forKinds('karpenter.sh/v1', 'NodePool NodeClaim', whenReady),
  { apiVersion: 'karpenter.*/v1', kind: '*NodeClass', ...whenReady },
];
