import pMap from 'p-map';
import { findKustomizationFiles } from '../../../functions/manifests/kustomize/names.ts';
import { isWithin, pathFrom } from '../../../functions/manifests/tree.ts';
import { describePlace } from '../../../functions/model/errors.ts';
import { guessCluster } from '../naming.ts';
import type { Proposal, Settings } from '../proposal.ts';
import type { Delivery } from './delivery.ts';
import type { Contents, Reader } from './reader.ts';

type Cluster = Pick<Proposal, 'cluster' | 'clusterReason'>;
export type Followed = Delivery & Cluster & Pick<Contents, 'isOnlyList'>;

const keepsController =
  'It declares Applications or Kustomizations too, which keep the old controller at work. Remove them before it applies.';

/** Starts from the folders that nothing includes, and from stray files, and follows each delivery to those it declares. */
export async function followDeliveries(reader: Reader, roots: string[], files: string[]): Promise<Followed[]> {
  const starts = await pMap(roots, async (path) => ({ path, ...(await reader.inFolder(path)) }), { concurrency: 4 });
  const strays = await pMap(
    files.filter((file) => !reader.reached.has(file)),
    async (path) => ({ path, ...(await reader.inFiles([path])) }),
  );
  const known = [...starts, ...strays].flatMap(({ deliveries }) => deliveries);
  const followed = new Map<string, Followed>();
  const isFolder = async (path?: string) => path !== undefined && (await reader.tree.follow(path)).type === 'folder';

  /** A clone need not know its own address, so a repository is this one if most of its paths are here. */
  async function isHere(delivery: Delivery): Promise<boolean> {
    const fromGit = [...known, delivery].filter(({ origin, tool }) => origin && tool === delivery.tool);
    const paths = fromGit.filter(
      ({ origin, path }) => origin === delivery.origin && folderOf(path) && !path.includes('$'),
    );
    if (paths.length === 0) return fromGit.every(({ origin }) => origin === delivery.origin);
    const found = await Promise.all(paths.map(({ path }) => isFolder(folderOf(path))));
    return found.filter(Boolean).length * 2 >= paths.length;
  }

  async function follow(delivery: Delivery, inherited: Cluster): Promise<void> {
    const { tool, name, id, origin, place } = delivery;
    const leave = (reason: string) =>
      void reader.leftOut.push({ path: describePlace(place), reason: `${name} ${reason}` });
    const path = folderOf(delivery.path);
    if (origin && !(await isHere(delivery))) {
      return leave(`comes from ${origin}. Run init in that repository, or list it as a kustomization's remote base.`);
    }
    if (path === undefined || !(await isFolder(path)))
      return leave(`deploys ${delivery.path}, which is no folder here.`);
    const where = delivery.cluster ? { cluster: delivery.cluster, clusterReason: 'its destination' } : inherited;
    const key = JSON.stringify([tool, where.cluster, id, path]);
    if (followed.has(key)) return;
    const entry: Followed = { ...delivery, ...where, path, gaps: [...delivery.gaps], isOnlyList: false };
    followed.set(key, entry);

    entry.settings = { ...(await fitToFolder(reader, entry)), substituteFrom: variableFiles(reader, entry) };
    const { deliveries, isOnlyList } = await reader.inFolder(path, entry.settings);
    entry.isOnlyList = isOnlyList;
    if (deliveries.length > 0) entry.gaps.push(keepsController);
    for (const child of deliveries) await follow(child, tool === 'Flux' || !delivery.cluster ? where : inherited);
  }

  // What a delivery reaches is read as that delivery has it rendered, so the outermost come first.
  const reaches = ({ path, origin }: Delivery, start: string) => origin && isWithin(folderOf(path) ?? '..', start);
  const ownOf = (start: (typeof starts)[number]) =>
    start.deliveries.filter((delivery) => delivery.tool === 'Flux' && reaches(delivery, start.path));
  const rank = (start: (typeof starts)[number]) =>
    ownOf(start).length > 0 ? 0 : known.some((delivery) => reaches(delivery, start.path)) ? 2 : 1;
  const wasRead = ({ place }: Delivery) => [...followed.values()].some((other) => other.place.file === place.file);
  for (const start of [...starts, ...strays].sort((a, b) => rank(a) - rank(b))) {
    const [own] = ownOf(start);
    if (own) await follow(await settled(reader, own), clusterAt(folderOf(own.path) ?? ''));
    else if (rank(start) === 1 || !start.deliveries.some(wasRead)) {
      for (const delivery of start.deliveries) await follow(delivery, guessCluster(start.path));
    }
  }
  return [...followed.values()];
}

/** A Kustomization that deploys itself has its own variables replaced too. */
async function settled(reader: Reader, own: Delivery): Promise<Delivery> {
  if (!Object.values(own.settings.substitute ?? {}).some((value) => value.includes('${'))) return own;
  const { deliveries } = await reader.inFolder(folderOf(own.path) ?? '', own.settings);
  return deliveries.find(({ id }) => id === own.id) ?? own;
}

function folderOf(written: string): string | undefined {
  return pathFrom('', written.replace(/^\/+/, ''));
}

/** Flux is bootstrapped into one folder for each cluster. */
function clusterAt(path: string): Cluster {
  const cluster = /(?:^|\/)clusters?\/(.+)/.exec(path)?.[1]?.replaceAll('/', '-');
  return cluster ? { cluster, clusterReason: "a guess, from Flux's own folder" } : guessCluster(path);
}

/** Drops the settings that are for another kind of folder. */
async function fitToFolder({ tree }: Reader, { path, settings }: Delivery): Promise<Settings> {
  const { helm, recursive, exclude, ...general } = settings;
  const folder = await tree.follow(path);
  const top = folder.type === 'folder' ? folder.path : path;
  if (helm?.chart) return { ...general, helm };
  if ((await findKustomizationFiles(tree, top)).length > 0) return general;
  return (await tree.children(top)).has('Chart.yaml') ? { ...general, helm } : { ...general, recursive, exclude };
}

function variableFiles(reader: Reader, { variableSources, cluster, gaps }: Followed): string[] {
  return variableSources.flatMap(({ kind, name }) => {
    const all = reader.filesOf(kind, name);
    const ofCluster = all.filter((file) => `-${file.replace(/[/.]/g, '-')}`.includes(`-${cluster}-`));
    const files = all.length > 1 ? ofCluster : all;
    if (files.length === 1) return files;
    gaps.push(
      `substituteFrom: No one file holds just the ${kind} ${name}. Commit one, and list it under substituteFrom.`,
    );
    return [];
  });
}
