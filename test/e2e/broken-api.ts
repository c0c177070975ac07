import { onTestFinished } from 'vitest';

/** Until the test ends, the group is an aggregated API whose Service is missing. */
export async function breakApi(cluster, group: string): Promise<void> {
  const path = '/apis/apiregistration.k8s.io/v1/apiservices';
  const backend = { service: { namespace: cluster.namespace, name: 'missing' }, insecureSkipTLSVerify: true };
  await cluster.must('POST', path, {
    metadata: { name: `v1.${group}` },
    spec: { group, version: 'v1', groupPriorityMinimum: 10, versionPriority: 10, ...backend },
  });
  onTestFinished(() => cluster.request('DELETE', `${path}/v1.${group}`));
}
