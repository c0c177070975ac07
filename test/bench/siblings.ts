import { cliPath } from '../sandbox/cli.ts';
import { Folder } from '../sandbox/folder.ts';
import { configMap, yaml } from '../sandbox/manifests.ts';
import type { Row } from './row.ts';
import { type Site, withSite } from './site.ts';
import { atMost } from './timing.ts';

const sizes = [500, 2000, 10_000];
/** Of the ratio that linear growth would give. */
const margin = 1.25;

const reportCpu =
  "--import=data:text/javascript,process.on('exit',()=>{const{user,system}=process.cpuUsage();console.error(user+system)})";

const thousands = (count: number) => count.toLocaleString('en');

/** Each command on many stacks in one folder, against the same on 500. */
export async function siblings(): Promise<Row[]> {
  const measured: Record<string, number>[] = [];
  for (const size of sizes) measured.push(await withSite(0, (site) => measure(site, size)));
  return Object.keys(measured[0]).flatMap((work) =>
    sizes.slice(1).map((size, at) => {
      const title = `${thousands(size)} sibling stacks against ${sizes[0]}: ${work}, processor time`;
      return atMost(title, measured[at + 1][work], measured[0][work], (size / sizes[0]) * margin);
    }),
  );
}

/** The stacks share 100 namespaces, which one more stack declares. */
async function measure(site: Site, size: number): Promise<Record<string, number>> {
  const folder = await Folder.create();
  const teams = Array.from({ length: 100 }, (_, index) => `team-${index}`);
  const names = Array.from({ length: size - 1 }, (_, index) => `app-${index}`);
  const declare = async (version: string, suffix = '') => {
    for (const [index, name] of names.entries()) {
      const object = configMap(name + suffix, { version }, { namespace: teams[index % teams.length] });
      await folder.write({ [`apps/${name}/settings.yaml`]: yaml(object) });
    }
  };
  await folder.write({
    'lockstep.yaml': yaml({
      stacks: [
        { name: 'teams', path: 'teams', cluster: 'sandbox' },
        { name: '{1}', path: 'apps/*', cluster: 'sandbox', dependsOn: ['teams'] },
      ],
    }),
    'teams/all.yaml': yaml(...teams.map((name) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } }))),
  });

  async function cpuOf(verdict: string, times: number, ...words: string[]): Promise<number> {
    const { stderr } = await site.time({
      program: process.execPath,
      args: [reportCpu, cliPath, ...words, folder.path],
      succeeds: ({ status, stdout }) => status === 0 && stdout.split(verdict).length - 1 === times,
    });
    return Number(stderr.trimEnd().split('\n').at(-1)) / 1e6;
  }
  const [apps, all] = [thousands(names.length), thousands(names.length + teams.length)];
  await declare('one');
  const first = {
    validate: await cpuOf(`${all} objects`, 1, 'validate'),
    'first plan': await cpuOf(`${all} to create`, 1, 'plan'),
    'first apply': await cpuOf(' created', size, 'apply', '--yes'),
  };
  await declare('two');
  const change = {
    'plan a change to all': await cpuOf(`${apps} to update`, 1, 'plan'),
    'apply it': await cpuOf('1 updated', size - 1, 'apply', '--yes'),
  };
  await declare('two', '-renamed');
  return { ...first, ...change, 'plan a delete in all': await cpuOf(`${apps} to delete`, 1, 'plan') };
}
