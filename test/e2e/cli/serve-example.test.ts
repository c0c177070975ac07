import { cp, readFile } from 'node:fs/promises';
import { basename, delimiter, dirname, join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { kubeconfigText } from '../../sandbox/api.ts';
import { cli, startCli } from '../../sandbox/cli.ts';
import { loopback } from '../../sandbox/loopback.ts';
import { configMap, stacksFile, yaml } from '../../sandbox/manifests.ts';
import { test } from '../../sandbox/service-fixtures.ts';
import { tool } from '../../sandbox/tools.ts';
import { until } from '../../sandbox/until.ts';

/** Copies what the Dockerfile's last stage takes from the build, and gives the program that it links to. */
async function unpackImage(root: string): Promise<string> {
  const dockerfile = await readFile('Dockerfile', 'utf8');
  for (const [, sources, target] of dockerfile.matchAll(/^COPY --from=build \S+ (.+) (\S+)$/gm)) {
    for (const source of sources.replaceAll('/source/', '').split(' '))
      await cp(source, join(root, target, source.includes('/') ? '' : basename(source)), { recursive: true });
  }
  return join(root, /^RUN ln -s (\S+)/m.exec(dockerfile)[1]);
}

// The sandbox runs no container. So the pod's own arguments, files and account are given to a process here.
test("the example's pod is admitted, passes its probes and doctor, and applies a push as its ServiceAccount", async ({
  github,
  repo,
  cluster,
  folder,
}) => {
  const kubectl = (...args: string[]) => cluster.kubectl(['--namespace=lockstep', ...args]);
  await kubectl('apply', '--kustomize=examples/serve', '--warnings-as-errors');
  const { spec } = await until(
    'the pod is created',
    async () => JSON.parse(await kubectl('get', 'pods', '-o=json')).items[0],
  );
  const [{ args, env, ports, volumeMounts, readinessProbe, livenessProbe }] = spec.containers;

  const volume = (kind: string) => spec.volumes.find((each) => each[kind]);
  const mount = (kind: string) => volumeMounts.find(({ name }) => name === volume(kind).name).mountPath.slice(1);
  const { data } = await cluster.get(`configmap/${volume('configMap').configMap.name}`, 'lockstep');
  const token = (await kubectl('create', 'token', spec.serviceAccountName)).trim();
  // As `lockstep setup` names them.
  const secret = {
    'app-id': String(github.app.id),
    'private-key.pem': github.app.privateKey,
    'webhook-secret': github.app.webhookSecret,
  };
  await folder.write({
    [`${mount('configMap')}/service.yaml`]: data['service.yaml'] + yaml({ github: { apiUrl: github.apiUrl } }),
    ...Object.fromEntries(Object.entries(secret).map(([key, value]) => [`${mount('secret')}/${key}`, value])),
    kubeconfig: kubeconfigText({ ...cluster.access, token }, undefined, ['in-cluster']),
  });
  await repo.push({
    'lockstep.yaml': stacksFile(cluster.namespace, { name: 'shop', cluster: 'production' }),
    'shop/a.yaml': yaml(configMap('served')),
  });

  const tools = await Promise.all([tool('kubectl'), tool('helm')]);
  const options = {
    program: [await unpackImage(folder.path)],
    env: { KUBECONFIG: folder.file('kubeconfig'), PATH: tools.map(dirname).join(delimiter) },
  };
  const localize = (arg: string) =>
    arg.replace('=/', `=${folder.path}/`).replace(`$(${env[0].name})`, secret[env[0].valueFrom.secretKeyRef.key]);
  const server = startCli([...args.map(localize), `--host=${loopback}`, '--port=0'], options);
  onTestFinished(async () => {
    server.child.kill('SIGKILL');
    await server.ended;
  });
  const [origin] = await until('serve listens', () => /http:\/\/[\d.]+:\d+/.exec(server.output.stderr));

  for (const { httpGet } of [livenessProbe, readinessProbe]) {
    expect(httpGet.port).toBe(ports[0].name);
    expect((await fetch(origin + httpGet.path)).status).toBe(200);
  }
  await expect.poll(() => cluster.get('configmap/served'), { interval: 500 }).toBeDefined();

  // As in a private cluster, the App has no webhook, and so no events.
  github.app.events.length = 0;
  const [, flags] = /lockstep doctor (.*)/.exec(await readFile('docs/guides/serve.md', 'utf8'));
  const doctor = await cli(['doctor', ...flags.split(' ').map(localize)], options);
  expect(doctor).toMatchObject({ status: 0, stdout: expect.stringContaining('0 failed, 0 warnings') });
});
