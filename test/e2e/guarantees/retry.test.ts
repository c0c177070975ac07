import { describe, expect } from 'vitest';
import { httpClusters } from '../../../functions/adapters/cluster/clusters.ts';
import { secretCredentials } from '../../../functions/adapters/cluster/secret-credentials.ts';
import { systemClock } from '../../../functions/adapters/local/clock.ts';
import { fileSecrets } from '../../../functions/adapters/local/secrets.ts';
import { jsonLog } from '../../../functions/adapters/log.ts';
import { Renewing } from '../../../functions/adapters/renewing.ts';
import { Cluster } from '../../../functions/kubernetes/cluster.ts';
import { coreResource } from '../../../functions/kubernetes/discovery.ts';
import { refuse, reset, respond } from '../../sandbox/faults.ts';
import { configMap, widget, widgetDefinition } from '../../sandbox/manifests.ts';
import { freshName } from '../../sandbox/names.ts';
import { namesOf, test } from './project.ts';

const configMaps = coreResource('ConfigMap', 'configmaps', true);
const isWrite = ({ method, path }) => method !== 'GET' && !path.includes('dryRun');

/** Lockstep's client, with a token that it reads from a secret. */
async function clientOf({ cluster, folder }, token, server = cluster.server) {
  await folder.write({ token });
  const settings = { secret: folder.file('token'), server, certificateAuthority: btoa(cluster.access.ca) };
  const read = secretCredentials(fileSecrets(), settings);
  const reads = { count: 0 };
  const credential = new Renewing(() => {
    reads.count++;
    return read();
  });
  await credential.current();
  const connection = httpClusters(() => credential).connect({ cluster: 'staging' });
  return { reads, client: new Cluster({ name: 'staging', connection, clock: systemClock, log: jsonLog(() => {}) }) };
}

async function proxied({ cluster, folder }, grant?) {
  const [proxy, credential] = await Promise.all([cluster.proxy(), cluster.issueCredential(grant)]);
  await credential.writeKubeconfig(folder.file('kubeconfig'), { server: proxy.url });
  return { proxy, apply: ['apply', '--yes', '--kubeconfig', folder.file('kubeconfig')] };
}

describe.concurrent('a credential', () => {
  test('that was rotated in its secret is read once for a hundred concurrent 401s', async ({ cluster, folder }) => {
    const proxy = await cluster.proxy();
    const { client, reads } = await clientOf({ cluster, folder }, 'rotated-away', proxy.url);
    await folder.write({ token: cluster.access.token });

    const id = { namespace: cluster.namespace, name: 'absent' };
    await Promise.all(Array.from({ length: 100 }, () => client.get(configMaps, id)));
    client.close();
    expect(proxy.calls.filter(({ status }) => status === 401)).toHaveLength(100);
    expect(reads.count).toBe(2);
  });

  test('that lacks a permission is told the verb and the resource', async ({ project, cluster, folder }) => {
    const rules = [{ apiGroups: [''], resources: ['configmaps'], verbs: ['get', 'list', 'create', 'patch'] }];
    const { proxy, apply } = await proxied({ cluster, folder }, { rules, namespace: cluster.namespace });
    await project.declare(configMap('one'), configMap('two'));
    expect(await project.json(...apply)).toMatchObject({ status: 0 });

    await project.declare(configMap('one'));
    const { status, errors } = await project.json(...apply);
    expect(status).toBe(1);
    expect(errors).toEqual([{ message: expect.stringMatching(/two.*cannot delete resource "configmaps".*RBAC/) }]);
    expect(proxy.calls.filter(({ method }) => method === 'DELETE')).toHaveLength(1);
    expect(namesOf((await project.state()).objects)).toEqual(['one', 'two']);
  });

  test('that stays bad stops the run with one message', async ({ project, cluster, folder }) => {
    const { proxy, apply } = await proxied({ cluster, folder });
    await project.declare(...Array.from({ length: 60 }, (_, index) => configMap(`map-${index}`)));
    proxy.rule = (call) => (isWrite(call) ? refuse(401) : undefined);

    const { status, errors } = await project.json(...apply);
    expect(status).toBe(1);
    expect(errors).toEqual([
      { message: expect.stringContaining('refuses the credential (401), also after a refresh') },
    ]);
    expect(proxy.calls.filter(isWrite).length).toBeLessThan(60);
    expect(await project.state()).toMatchObject({ objects: [], pending: [] });
  });
});

describe.concurrent('a request', () => {
  test('is repeated after a reset, a 5xx and a 429, and in doubt only if it may have landed', async ({
    cluster,
    folder,
  }) => {
    const proxy = await cluster.proxy();
    const { client } = await clientOf({ cluster, folder }, cluster.access.token, proxy.url);
    const faults = {
      reset: reset('before'),
      failed: refuse(500),
      gateway: respond(502, '<html>'),
      throttled: refuse(429),
    };
    const throttledAt = [];
    proxy.rule = ({ path }) => {
      const name = /configmaps\/(\w+)/.exec(path)[1];
      if (name === 'throttled') throttledAt.push(Date.now());
      const fault = faults[name];
      faults[name] = undefined;
      return fault;
    };
    for (const name of Object.keys(faults)) {
      const object = configMap(name, {}, { namespace: cluster.namespace });
      await client.write({ verb: 'apply', resource: configMaps, object });
    }
    client.close();
    expect(proxy.calls.map(({ status }) => status)).toEqual(Array(4).fill([undefined, 201]).flat());
    expect(throttledAt[1] - throttledAt[0]).toBeGreaterThan(950);
    expect([...client.inDoubt].map((key) => key.split('/').at(-1))).toEqual(['reset', 'failed', 'gateway']);
  });

  test('for a list fails if the answer is something else', async ({ cluster, folder }) => {
    const proxy = await cluster.proxy();
    const { client } = await clientOf({ cluster, folder }, cluster.access.token, proxy.url);
    proxy.rule = () => respond(200, '{}');
    await expect(client.list(configMaps)).rejects.toThrow('did not answer with a list of configmaps');
    client.close();
  });

  test('waits for an admission webhook that is not up yet', async ({ project, cluster }) => {
    const failures = { true: 1, false: 5 };
    await cluster.admit({ resources: ['configmaps'] }, ({ name, dryRun }) => {
      if (name === 'one' && failures[dryRun]-- > 0) throw new Error('Starting');
      return undefined;
    });
    await project.declare(configMap('one'));
    expect(await project.json('apply', '--yes')).toMatchObject({ status: 0, errors: [] });
    expect(failures).toEqual({ true: -1, false: -1 });
    expect(await project.state()).toMatchObject({ objects: [{ name: 'one' }], pending: [] });
  });

  test('waits for a CRD that is not served yet', async ({ project, cluster, folder }) => {
    const { proxy, apply } = await proxied({ cluster, folder });
    const group = `${freshName('group')}.test`;
    await project.declare(widgetDefinition(group), widget(group, { size: 1 }));
    const isWidget = (call) => isWrite(call) && call.path.includes('/widgets/one');
    proxy.once(isWidget, respond(404, '404 page not found'));

    expect(await project.json(...apply)).toMatchObject({ status: 0, errors: [] });
    expect(proxy.calls.filter(isWidget).length).toBeGreaterThan(1);
  });
});
