import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { cp, mkdir, readdir, symlink } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { beforeAll, expect } from 'vitest';
import { installerEnv } from '../sandbox/environment.ts';
import { Folder } from '../sandbox/folder.ts';
import { loopback, reservePort } from '../sandbox/loopback.ts';
import { configMap, stacksFile, yaml } from '../sandbox/manifests.ts';
import { startServer } from '../sandbox/processes.ts';
import { test } from '../sandbox/service-fixtures.ts';

const checkout = fileURLToPath(new URL('../..', import.meta.url));
const peers = ['aws-cdk-lib', 'constructs', '@aws-cdk/lambda-layer-kubectl-v34'];
const env = {
  ...installerEnv(),
  npm_config_prefer_offline: 'true',
  npm_config_audit: 'false',
  npm_config_fund: 'false',
};

async function runIn(cwd: string, program: string, ...args: string[]): Promise<string> {
  const { stdout } = await promisify(execFile)(program, args, { cwd, env }).catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });
  return stdout;
}

// Packing builds, and a build here would pull dist/ away from the other tests.
let copy: Folder;
/** A project that has installed the copy from its git URL. */
let folder: Folder;
let bin: string;
beforeAll(async () => {
  [copy, folder] = await Promise.all([Folder.create(), Folder.create()]);
  const files = await runIn(checkout, 'git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard');
  for (const file of files.split('\0').filter((name) => name && existsSync(join(checkout, name)))) {
    await cp(join(checkout, file), copy.file(file));
  }
  const git = ['-c', 'user.name=writer', '-c', 'user.email=writer@example.com', '-c', 'commit.gpgsign=false'];
  for (const args of [['init'], ['add', '.'], ['commit', '-m', 'Copy']]) await runIn(copy.path, 'git', ...git, ...args);
  bin = await install(folder, `git+file://${copy.path}`);
  return () => Promise.all([copy.remove(), folder.remove()]);
}, 600_000);

/** Gives the path of the CLI. */
async function install(folder: Folder, source: string): Promise<string> {
  await folder.write({ 'package.json': '{}' });
  await runIn(folder.path, 'npm', 'install', source);
  expect(await readdir(folder.file('node_modules'))).toEqual(['.bin', '.package-lock.json', 'lockstep']);
  return folder.file('node_modules/.bin/lockstep');
}

/** A chunk's name holds a hash, which varies with where node_modules lies. */
async function installedFiles(folder: Folder): Promise<string[]> {
  const files = await readdir(folder.file('node_modules/lockstep'), { recursive: true });
  return files.map((file) => file.replace(/-[A-Z\d]{8}\./, '.')).sort();
}

const app = `
import { App, Stack } from 'aws-cdk-lib';
import { Lockstep, type LockstepProps } from 'lockstep';

const repositories = [{ name: 'example/shop', clusters: [{ name: 'staging' }] }];
// @ts-expect-error The types are real in a project that lacks zod.
export const wrong: LockstepProps = { repositories, clusters: { staging: { eks: 'staging' } } };

const app = new App({ outdir: 'cdk.out' });
new Lockstep(new Stack(app, 'Platform'), 'Lockstep', { repositories, clusters: { staging: { eks: { name: 'staging' } } } });
app.synth();
`;

test('npm pack gives the files that the git URL does, and none of an earlier build', async ({ folder: other }) => {
  await symlink(join(checkout, 'node_modules'), copy.file('node_modules'));
  await copy.write({ 'dist/functions/plan/stale.mjs': '' });
  await runIn(copy.path, 'npm', 'pack');
  const packed = await install(other, copy.file((await readdir(copy.path)).find((name) => name.endsWith('.tgz'))));
  expect(await installedFiles(other)).toEqual(await installedFiles(folder));
  expect(await runIn(other.path, packed, '--help')).toContain('plan');
});

test('once installed, the CLI works without the CDK, and the construct with it', async ({ cluster, github, repo }) => {
  const lockstep = (...args) => runIn(folder.path, bin, ...args, 'shop', '--kubeconfig', cluster.kubeconfig);
  await folder.write({ 'shop/a.yaml': yaml(configMap('local', undefined, { namespace: cluster.namespace })) });
  expect(JSON.parse(await lockstep('plan', '--json')).stacks[0].changes).toMatchObject([{ action: 'create' }]);
  await lockstep('apply', '--yes');
  expect(await cluster.get('configmap/local')).toBeDefined();

  await folder.write({
    'key.pem': github.app.privateKey,
    secret: github.app.webhookSecret,
    'operator.yaml': yaml({
      repositories: [{ name: repo.fullName, clusters: [{ name: 'staging' }] }],
      clusters: { staging: { context: 'sandbox' } },
      github: { apiUrl: github.apiUrl, webUrl: github.webUrl },
    }),
  });
  const port = await reservePort();
  const flags = Object.entries({
    config: folder.file('operator.yaml'),
    'app-id': github.app.id,
    'private-key-file': folder.file('key.pem'),
    'webhook-secret-file': folder.file('secret'),
    kubeconfig: cluster.kubeconfig,
    state: folder.file('state'),
    host: loopback,
    port,
  }).map(([name, value]) => `--${name}=${value}`);
  const url = `http://${loopback}:${port}/`;
  const server = await startServer(bin, ['serve', ...flags], { ready: async () => Boolean(await fetch(url)) });
  try {
    github.sendWebhooksTo(url);
    await repo.push({
      'lockstep.yaml': stacksFile(cluster.namespace, 'shop'),
      'shop/a.yaml': yaml(configMap('served')),
    });
    await expect.poll(() => cluster.get('configmap/served'), { interval: 500 }).toBeDefined();
  } finally {
    await server.stop();
  }

  for (const peer of peers) {
    await mkdir(dirname(folder.file(`node_modules/${peer}`)), { recursive: true });
    await symlink(join(checkout, 'node_modules', peer), folder.file(`node_modules/${peer}`));
  }
  // As `cdk init` sets a project up: TypeScript, compiled to CommonJS.
  await folder.write({ 'app.ts': app });
  const tsc = join(checkout, 'node_modules/.bin/tsc');
  await runIn(folder.path, tsc, '--strict', '--skipLibCheck', '--module', 'nodenext', 'app.ts');
  await runIn(folder.path, process.execPath, 'app.js');
  const { Resources, Outputs } = JSON.parse(await folder.read('cdk.out/Platform.template.json'));
  expect(Object.values(Resources).filter(({ Type }) => Type === 'AWS::Lambda::Function')).toHaveLength(5);
  expect(Object.keys(Outputs)).toEqual(['LockstepDeployment']);
});
