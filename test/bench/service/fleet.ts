import pMap from 'p-map';
import { configMap, stacksFile, yaml } from '../../sandbox/manifests.ts';
import type { Site } from './site.ts';

/** The stacks take these forms in turn, so calls that grow with any one of them grow with the whole. */
const forms = ['listed/plain', 'listed/overlay', 'matched/plain', 'matched/overlay'];

export type Member = { name: string; path: string; form: string };

/** Each version has an object of another name, so a change also deletes, and must ask what the neighbours declare. */
export function filesOf({ name, path, form }: Member, version: string) {
  if (form.endsWith('plain')) return { [`${path}/settings.yaml`]: yaml(configMap(`${name}-${version}`, { version })) };
  const configMapGenerator = [{ name: 'settings', literals: [`version=${version}`] }];
  return {
    [`${path}/kustomization.yaml`]: yaml({ namePrefix: `${name}-`, resources: ['../../../base'], configMapGenerator }),
  };
}

/**
 * Brings the service to rest on so many stacks, and gives one of each form. Only those four are really applied. The
 * others' first jobs are dropped, and they get a copy of an applied stack's progress, and a state with no objects.
 */
export async function settleFleet(site: Site, count: number): Promise<Member[]> {
  const { repo, cluster, lockstep } = site;
  const { store } = lockstep;
  const members = Array.from({ length: count }, (_, index) => {
    const [name, form] = [`app-${index}`, forms[index % forms.length]];
    return { name, form, path: `${form}/${name}` };
  });
  const [applied, others] = [members.slice(0, forms.length), members.slice(forms.length)];
  const dropped = new Set(others.map(({ name }) => name));
  const isDropped = (subject) => dropped.has(subject.stack);
  site.aroundJobs(async ({ subject }, run) =>
    isDropped(subject) || subject.kind === 'commit' ? undefined : run(lockstep.services),
  );

  const listed = members.filter(({ form }) => form.startsWith('listed')).map(({ name, path }) => ({ name, path }));
  await repo.push({
    'lockstep.yaml': stacksFile(cluster.namespace, ...listed, { name: '{2}', path: 'matched/*/*' }),
    'base/kustomization.yaml': yaml({ resources: ['shared.yaml'] }),
    'base/shared.yaml': yaml(configMap('shared')),
    ...Object.assign({}, ...members.map((member) => filesOf(member, 'first'))),
  });
  await lockstep.settle();

  const [progress, state] = await Promise.all([store.progress.read('app-0'), store.states.read('app-0')]);
  const copy = (name) =>
    Promise.all([
      store.progress.write(name, progress),
      store.states.write(name, { ...state, owner: name, objects: [] }),
    ]);
  await pMap(dropped, copy, { concurrency: 8 });
  const entries = (await store.schedule.list()).filter(({ key }) => isDropped(key));
  await pMap(entries, (marker) => store.schedule.remove([marker]), { concurrency: 16 });

  site.aroundJobs((_, run) => run(lockstep.services));
  await lockstep.resync();
  if (repo.checks()[0]?.conclusion !== 'success') throw new Error('The fleet did not come to rest.');
  return applied;
}
