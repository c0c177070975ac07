import { describe, expect } from 'vitest';
import { configMap, deployment, secret, yaml } from '../../sandbox/manifests.ts';
import { breakApi } from '../broken-api.ts';
import { actionsOf, namesOf, test } from './project.ts';

const owner = 'lockstep.dev/owner';
const pathOf = ({ namespace }) => `/api/v1/namespaces/${namespace}/configmaps`;
const marked = async (cluster) =>
  (await cluster.must('GET', `${pathOf(cluster)}?labelSelector=${owner}`)).items.map(({ metadata }) => metadata.name);

async function applied(project, ...names) {
  await project.declare(...names.map((name) => configMap(name)));
  expect(await project.json('apply', '--yes')).toMatchObject({ status: 0 });
  return project.state();
}

describe.concurrent('stored state', () => {
  test('old state: fields of the wrong shape that can be recomputed block no plan', async ({ project, folder }) => {
    await project.declare(deployment('web', { container: { envFrom: [{ configMapRef: { name: 'settings' } }] } }));
    const patch = [{ op: 'add', path: '/spec/replicas', value: 2 }];
    await folder.write({
      'shop/kustomization.yaml': yaml({
        resources: ['objects.yaml'],
        configMapGenerator: [{ name: 'settings', literals: ['mode=fast'] }],
        patches: [{ target: { kind: 'Deployment' }, patch: JSON.stringify(patch) }],
      }),
    });
    expect(await project.json('apply', '--yes', '--no-wait')).toMatchObject({ status: 0 });
    const sound = await project.state();
    const misfits = { digests: 'sha256:abc', generatedFrom: { name: 1 }, rollout: [], hookRun: 7, retired: true };
    const objects = sound.objects.map((entry) => ({ ...entry, ...misfits }));
    await project.writeState({ ...sound, serial: 'twelve', writer: null, hooks: 'none', objects });

    const plan = await project.json('plan', '--exit-code');
    expect(plan).toMatchObject({ status: 0, errors: [], changes: [{ action: 'unchanged' }, { action: 'unchanged' }] });
    expect(await project.json('apply', '--yes', '--no-wait')).toMatchObject({ status: 0 });
    const recomputed = ({ objects }) => objects.map(({ uid, digests, generatedFrom }) => [uid, digests, generatedFrom]);
    expect(recomputed(await project.state())).toEqual(recomputed(sound));
  });

  test('of a newer Lockstep is refused and left untouched, by a rebuild too', async ({ project, cluster }) => {
    await project.declare(configMap('one'));
    await project.writeState('{"version":99}');
    for (const command of [['plan'], ['apply', '--yes'], ['state', 'rebuild']]) {
      const { status, errors } = await project.json(...command);
      expect([status, errors[0].message]).toEqual([1, expect.stringContaining('A newer Lockstep wrote this')]);
    }
    expect(await project.stateText()).toBe('{"version":99}');
    expect(await marked(cluster)).toEqual([]);
  });

  test('that is damaged is never taken for empty, until a rebuild recovers it', async ({ project, folder }) => {
    const sound = await applied(project, 'one', 'two');
    const damaged = (await project.stateText()).slice(0, 100);
    await project.writeState(damaged);
    const { status, errors } = await project.json('apply', '--yes');
    expect([status, errors[0].message]).toEqual([1, expect.stringMatching(/damaged.*lockstep state rebuild/)]);

    await folder.write({ broken: '{}' });
    expect(await project.run('state', 'rebuild', '--kubeconfig', folder.file('broken'))).toMatchObject({ status: 1 });
    expect(namesOf((await project.json('state', 'rebuild', '--dry-run')).objects)).toEqual(['one', 'two']);
    expect(await project.stateText()).toBe(damaged);

    expect((await project.run('state', 'rebuild')).stdout).toContain('shop: state now holds 2 objects');
    expect(await project.state()).toMatchObject({
      owner: sound.owner,
      objects: sound.objects.map(({ uid }) => ({ uid })),
    });
  });

  test('that is lost is rebuilt without the objects whose owner labels were only copied', async ({
    project,
    cluster,
  }) => {
    await applied(project, 'one', 'two');
    const { labels, annotations } = (await cluster.must('GET', `${pathOf(cluster)}/one`)).metadata;
    await cluster.must('POST', pathOf(cluster), configMap('copy', {}, { labels, annotations }));
    await project.writeState(null);
    expect((await project.json('plan')).errors[0].message).toContain('lockstep state rebuild');

    expect(namesOf((await project.json('state', 'rebuild', 'ConfigMap/*/o*')).objects)).toEqual(['one']);
    expect(namesOf((await project.json('state', 'rebuild')).objects)).toEqual(['one', 'two']);
    await project.declare(configMap('one'));
    expect(actionsOf(await project.json('plan'))).toEqual({ one: 'unchanged', two: 'delete' });
  });

  test('of another cluster deletes nothing, until a rebuild binds it to this one', async ({ project, cluster }) => {
    const state = await applied(project, 'one', 'two');
    const decrypted = [['data', 'key']];
    const objects = state.objects.map((entry) => ({ ...entry, decrypted }));
    await project.writeState({ ...state, objects, cluster: { server: 'https://other.test', uid: 'another' } });
    await project.declare(configMap('one'));
    for (const command of [
      ['apply', '--yes'],
      ['state', 'forget', '*'],
    ]) {
      const { status, errors } = await project.json(...command);
      expect([status, errors[0].message]).toEqual([1, expect.stringMatching(/another cluster.*other\.test/)]);
    }
    expect(await marked(cluster)).toEqual(['one', 'two']);

    expect(await project.run('state', 'rebuild')).toMatchObject({ status: 0 });
    expect(await project.state()).toMatchObject({ cluster: state.cluster, objects: [{ decrypted }, { decrypted }] });
  });
});

test('a thousand objects are shown by pattern, and forgotten under one lease', async ({ project, cluster }) => {
  const { serial } = await applied(project, 'kept', ...Array.from({ length: 1000 }, (_, index) => `map-${index}`));
  const pattern = `ConfigMap/${cluster.namespace}/map-*`;
  const shown = await project.json('state', 'show', 'ConfigMap/*/map-99*');
  expect(shown.objects).toHaveLength(11);
  expect(Object.keys(shown.objects[0])).toEqual(['group', 'kind', 'namespace', 'name', 'uid']);
  expect((await project.run('state', 'forget', pattern, '--dry-run')).stdout).toMatch(/would forget 1,?000 objects/);
  expect(await project.run('state', 'forget', 'Secret/*')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('Nothing in state matches'),
  });

  expect((await project.json('state', 'forget', pattern)).forgotten).toHaveLength(1000);
  // One write claims the state, and one saves it.
  expect(await project.state()).toMatchObject({ serial: serial + 2, objects: [{ name: 'kept' }] });
  expect(await marked(cluster)).toEqual(['kept']);
  expect((await cluster.request('GET', `${pathOf(cluster)}/map-999`)).status).toBe(200);
});

test('a forget that is refused keeps the entry, and quotes no Secret', async ({ project, cluster }) => {
  await project.declare(secret('login', { word: 'lantern-otter' }));
  await project.run('apply', '--yes');
  await cluster.admit({ resources: ['secrets'] }, ({ object }) => ({ deny: JSON.stringify(object) }));

  const { status, stderr } = await project.run('state', 'forget', '--stack', 'shop', 'Secret/*');

  expect(stderr).toMatch(/Secret\/.*\/login: webhook .* denied it\. .* withheld/);
  expect([status, namesOf((await project.state()).objects)]).toEqual([1, ['login']]);
});

test('an object whose API does not answer is not forgotten with its owner labels on', async ({ project, cluster }) => {
  const group = `${cluster.namespace}.example.com`;
  const state = await applied(project, 'one');
  await project.writeState({ ...state, objects: [{ ...state.objects[0], group, kind: 'Widget' }] });
  await breakApi(cluster, group);
  await expect.poll(async () => (await project.json('plan')).errors[0]?.message).toContain('does not answer');

  const { status, stderr } = await project.run('state', 'forget', 'Widget*');

  expect(stderr).toContain(`would keep its owner labels, because the API ${group} does not answer`);
  expect([status, namesOf((await project.state()).objects)]).toEqual([1, ['one']]);
});
