// Databases, queues, storage and monitoring.
import type { HealthRule } from '../../../config/health.ts';
import { forKinds, is, isFresh, onlyData, phaseIs, reasonIs, whenReady } from './expressions.ts';

const isGreen = "status.health == 'green'";
const grafanaApi = 'grafana.integreatly.org/v1beta1';

export const dataRules: HealthRule[] = [
  // Strimzi also says NotReady while it creates a cluster, and after a timeout that it will retry.
  ...forKinds(
    'kafka.strimzi.io/v1beta2',
    'Kafka KafkaTopic KafkaUser KafkaConnect KafkaConnector KafkaBridge KafkaMirrorMaker KafkaMirrorMaker2',
    {
      failed: is('NotReady', 'True', reasonIs('InvalidResourceException', 'InvalidConfigurationException')),
      current: `${is('Ready')} || ${is('ReconciliationPaused')}`,
    },
  ),

  {
    apiVersion: 'postgresql.cnpg.io/v1',
    kind: 'Cluster',
    failed: "status.phase.matches('unrecoverable|^Cluster upgrade failed')",
    suspended: phaseIs('Waiting for user action'),
    current: `${is('cnpg.io/hibernation')} || ${phaseIs('Cluster in healthy state')} && !${is('Ready', 'False')}`,
  },
  { apiVersion: 'postgresql.cnpg.io/v1', kind: 'Backup', failed: phaseIs('failed'), current: phaseIs('completed') },
  ...forKinds('postgresql.cnpg.io/v1', 'Database Publication Subscription', { current: 'status.applied' }),
  ...forKinds('postgresql.cnpg.io/v1', 'ScheduledBackup *ImageCatalog', onlyData),

  // NoWarnings is only advice.
  {
    apiVersion: 'rabbitmq.com/v1beta1',
    kind: 'RabbitmqCluster',
    current: `${is('AllReplicasReady')} && ${is('ClusterAvailable')} && !${is('ReconcileSuccess', 'False')}`,
  },
  { apiVersion: 'rabbitmq.com/v1beta1', ...whenReady },

  // Yellow means that replicas are unassigned, which lasts for ever on a single node.
  {
    apiVersion: 'elasticsearch.k8s.elastic.co/v1',
    kind: 'Elasticsearch',
    failed: phaseIs('Invalid'),
    current: `${phaseIs('Ready')} && (${isGreen} || status.health == 'yellow' && status.availableNodes == 1)`,
  },
  ...['kibana', 'apm', 'beat', 'agent', 'enterprisesearch', 'maps', 'logstash'].map((product) => ({
    apiVersion: `${product}.k8s.elastic.co/v1`,
    current: isGreen,
  })),

  {
    apiVersion: 'ceph.rook.io/v1',
    kind: 'CephCluster',
    current: `status.ceph.health == 'HEALTH_OK'
      && (has(status.phase) ? status.phase : status.state) in ['Ready', 'Connected', 'Created']`,
  },
  ...forKinds('ceph.rook.io/v1', 'CephBlockPool CephFilesystem CephObjectStore CephObjectStoreUser', {
    current: phaseIs('Ready', 'Connected'),
  }),

  ...forKinds('monitoring.coreos.com/v1', 'Prometheus PrometheusAgent Alertmanager ThanosRuler', {
    current: `${is('Available')} && !${is('Reconciled', 'False')}`,
  }),
  ...forKinds(
    'monitoring.coreos.com/v1',
    'ServiceMonitor PodMonitor Probe PrometheusRule ScrapeConfig AlertmanagerConfig',
    onlyData,
  ),

  // statusReplicas is "ready/wanted". A sidecar has no pods of its own.
  {
    apiVersion: 'opentelemetry.io/v1beta1',
    kind: 'OpenTelemetryCollector',
    current: `spec.?mode.orValue('') == 'sidecar'
      || cel.bind(pods, status.?scale.?statusReplicas.orValue('0/0').split('/'), int(pods[0]) >= int(pods[1]))`,
  },
  { apiVersion: 'opentelemetry.io/v1alpha1', kind: 'Instrumentation', ...onlyData },

  { apiVersion: grafanaApi, kind: 'Grafana', current: "status.stage == 'complete' && status.stageStatus == 'success'" },
  // Each kind has a condition of its own, such as DashboardSynchronized. Early versions have none.
  {
    apiVersion: grafanaApi,
    failed: is('InvalidSpec'),
    current: `has(status.conditions)
      ? status.conditions.exists(c, c.type.endsWith('Synchronized') && c.status == 'True' && ${isFresh})
      : status.hash != '' && status.?lastMessage.orValue('') == '' && !status.?NoMatchingInstances.orValue(false)`,
  },
];
