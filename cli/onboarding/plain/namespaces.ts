import { posix } from 'node:path';
import { isCovered } from '../../../functions/manifests/tree.ts';
import type { Builds } from '../builds.ts';
import { fullName, guessCluster, isNamespaceName } from '../naming.ts';
import type { LeftOut, Proposal } from '../proposal.ts';
import type { Folder, Repository } from '../repository.ts';
import { isSample } from '../samples.ts';
import { sortFiles } from './folders.ts';

const fewestNamespaces = 3;

/** One pattern for each folder whose subfolders are namespaces, as a pipeline has them that runs `kubectl -n NAME apply`. */
export function proposeForNamespaces(repository: Repository, builds: Builds) {
  const manifestsIn = (folder: Folder) => sortFiles(repository, folder).manifests;
  const hasManifests = (folder: Folder): boolean => manifestsIn(folder).length > 0 || folder.folders.some(hasManifests);
  const isInBuild = (folder: Folder): boolean => builds.all.has(folder.path) || folder.folders.some(isInBuild);

  function declaresItself(folder: Folder): boolean {
    const name = new RegExp(`\\bname: *["']?${posix.basename(folder.path)}["']?\\s*($|[,}#])`, 'm');
    const texts = manifestsIn(folder).map((file) => repository.texts.get(file) ?? '');
    return texts.some((text) => /^kind: *["']?Namespace\b/m.test(text) && name.test(text));
  }

  function listsNamespaces({ path, folders }: Folder): boolean {
    if (folders.length < fewestNamespaces || isSample(path) || builds.all.has(path)) return false;
    if (!folders.every((folder) => isNamespaceName(posix.basename(folder.path)))) return false;
    const fitting = folders.filter(
      posix.basename(path) === 'namespaces' ? (each) => manifestsIn(each).length > 0 : declaresItself,
    );
    const isUsed = (folder: Folder) => isInBuild(folder) || folder.files.some((file) => builds.included.has(file));
    return fitting.length * 2 > folders.length && !folders.some(isUsed);
  }

  const parents: Folder[] = [];
  for (const folder of builds.folders) {
    if (!isCovered(new Set(parents.map(({ path }) => path)), folder.path) && listsNamespaces(folder))
      parents.push(folder);
  }

  const leftOut: LeftOut[] = [];
  const prefixes = prefixesFor(parents.map(({ path }) => path));
  const proposals = parents.map(({ path, folders }, index): Proposal => {
    const nested = folders.flatMap((folder) => folder.folders).filter(hasManifests);
    const isFlat = nested.length * 2 < folders.length;
    const reason = "Its namespace's stack has recursive: false, as most namespaces keep their manifests in one folder.";
    if (isFlat) leftOut.push(...nested.map((folder) => ({ path: folder.path, reason })));
    const isCluster = posix.basename(posix.dirname(path)) === 'namespaces';
    return {
      name: `${prefixes[index]}{1}`,
      path: posix.join(path, '*'),
      ...(isCluster ? { cluster: posix.basename(path), clusterReason: 'a guess, from the path' } : guessCluster(path)),
      settings: { namespace: '{1}', ...(isFlat && { recursive: false }) },
    };
  });
  return { proposals, leftOut, taken: parents.flatMap(({ folders }) => folders.map(({ path }) => path)) };
}

/** What keeps the stacks of one folder of namespaces apart from the others'. Of a host's name, the first part may do. */
function prefixesFor(paths: string[]): string[] {
  if (paths.length === 1) return [''];
  const telling = paths.map((path) => fullName(path.replace(/(^|\/)(clusters|namespaces)(?=\/|$)/g, '')));
  const short = telling.map((name) => name.replace(/\..*/, ''));
  const chosen = [short, telling].find((names) => new Set(names).size === names.length) ?? paths.map(fullName);
  return chosen.map((name) => `${name}-`);
}
