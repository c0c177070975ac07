import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rm, symlink } from 'node:fs/promises';
import { homedir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { installerEnv } from './environment.ts';
import { run } from './processes.ts';

// A group is taken whole from the machine or whole from conda-forge, so that its versions fit each other.
const groups = {
  kubernetes: {
    programs: ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kubectl'],
    packages: ['etcd=3.4.16', 'kubernetes-server=1.34.3', 'kubernetes-client=1.34.3'],
  },
  helm: { programs: ['helm'], packages: ['kubernetes-helm=4.2.0'] },
  sops: { programs: ['sops', 'age-keygen'], packages: ['go-sops=3.13.1', 'age=1.3.1'] },
  minio: { programs: ['minio'], packages: ['minio-server=2025.01.20.14.49.07'] },
  moto: { programs: ['moto_server'], packages: ['moto=5.1.22', 'python=3.13', 'flask=3', 'flask-cors'] },
  // The providers lie beside the program, so the machine's own is never taken.
  tofu: {
    programs: ['tofu'],
    packages: ['opentofu=1.11.5', 'terraform-provider-kubectl=2.1.3', 'terraform-provider-kubernetes=3.1.0'],
  },
  // The Lambda runtime's. The machine's own is of any version, so it is never taken.
  node: { programs: ['node'], packages: ['nodejs=24.16.0'] },
} as const;

type Group = (typeof groups)[keyof typeof groups];
type Program = Group['programs'][number];

const installations = new Map<Group, Promise<string>>();

/** The program's path. Its group is installed on first use if the machine lacks it. */
export async function tool(program: Program): Promise<string> {
  const [name, group] = Object.entries(groups).find(([, { programs }]) => programs.some((one) => one === program)) as [
    string,
    Group,
  ];
  if (group !== groups.node && group !== groups.tofu && group.programs.every(find)) return find(program) as string;
  if (!installations.has(group)) installations.set(group, install(name, group));
  return join((await installations.get(group)) as string, 'bin', program);
}

/** For code under test that runs the program by name. */
export async function putOnPath(program: Program): Promise<void> {
  process.env.PATH = [dirname(await tool(program)), process.env.PATH].join(delimiter);
}

function find(program: string): string | undefined {
  return [process.env.KUBEBUILDER_ASSETS, ...(process.env.PATH ?? '').split(delimiter)]
    .flatMap((folder) => (folder ? join(folder, program) : []))
    .find(existsSync);
}

async function install(name: string, { programs, packages }: Group): Promise<string> {
  const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'lockstep');
  const link = join(cache, `${name}-${createHash('sha256').update(packages.join()).digest('hex').slice(0, 8)}`);
  if (existsSync(link)) return link;

  const installer = ['micromamba', 'mamba', 'conda'].map(find).find(Boolean);
  if (!installer) {
    throw new Error(
      `The sandbox needs ${programs.join(', ')}. Install micromamba, mamba or conda, and it fetches them itself. ` +
        'Or put them on PATH or in KUBEBUILDER_ASSETS.',
    );
  }
  console.error(`Installing ${packages.join(' ')} from conda-forge into ${cache}`);
  // An environment cannot be moved, so each attempt has a folder of its own, and the first to finish gets the link.
  await mkdir(cache, { recursive: true });
  const attempt = await mkdtemp(`${link}.`);
  const prefix = join(attempt, 'env');
  try {
    await run(
      installer,
      ['create', '-y', '-q', '-p', prefix, '--override-channels', '-c', 'conda-forge', ...packages],
      { env: installerEnv() },
    );
    await symlink(prefix, link);
  } catch (error) {
    await rm(attempt, { recursive: true, force: true });
    if (!existsSync(link)) throw error;
  }
  return link;
}
