import { readdir, readFile } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { kubeconfigText } from '../sandbox/api.ts';
import { createStorage, startAws } from '../sandbox/aws.ts';
import { Cluster } from '../sandbox/cluster.ts';
import { startControlPlane } from '../sandbox/control-plane.ts';
import { isolate } from '../sandbox/environment.ts';
import { Folder } from '../sandbox/folder.ts';
import { gitEnvironment } from '../sandbox/github/git.ts';
import { startGitHub } from '../sandbox/github/index.ts';
import { assemble, run } from '../sandbox/processes.ts';
import { startLockstep } from '../sandbox/service.ts';
import { putOnPath } from '../sandbox/tools.ts';

export type Stage = Awaited<ReturnType<typeof setStage>>;

/** The sandbox with Lockstep running on it, an empty repository, a clone of that, and a person's kubeconfig. */
export function setStage() {
  isolate();
  return assemble(async (own) => {
    await putOnPath('kubectl');
    const [plane, endpoints, github] = await Promise.all([
      own(startControlPlane()),
      own(startAws()),
      own(startGitHub()),
    ]);
    const [cluster, aws, repo, folder] = await Promise.all([
      own(Cluster.open(plane, 'playground')),
      createStorage(endpoints),
      github.createRepository('example/shop', { 'README.md': 'The shop\n' }),
      Folder.create(),
    ]);
    Object.assign(process.env, aws.env);
    const lockstep = await own(startLockstep({ github, repo, cluster, aws }));

    const clone = folder.file('shop');
    const git = (...args: string[]) => run('git', args, { env: gitEnvironment() });
    const identity = ['user.name=writer', 'user.email=writer@example.com', 'commit.gpgSign=false'];
    await git('clone', ...identity.map((setting) => `--config=${setting}`), repo.path, clone);
    const pull = () => git('-C', clone, 'pull', '--ff-only');
    await folder.write({ kubeconfig: kubeconfigText(cluster.access, cluster.namespace, ['staging', 'production']) });
    return { github, repo, cluster, aws, lockstep, folder, clone, pull, kubeconfig: folder.file('kubeconfig') };
  });
}

export async function readShop(): Promise<Record<string, string>> {
  const root = fileURLToPath(new URL('../../examples/shop', import.meta.url));
  const entries = await readdir(root, { recursive: true, withFileTypes: true });
  const files = entries.filter(({ name }) => name.endsWith('.yaml')).map((file) => join(file.parentPath, file.name));
  return Object.fromEntries(
    await Promise.all(files.map(async (at) => [relative(root, at), await readFile(at, 'utf8')])),
  );
}
