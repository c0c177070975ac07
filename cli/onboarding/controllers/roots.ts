import { isCovered, parentOf } from '../../../functions/manifests/tree.ts';
import { leaves } from '../../../functions/model/json.ts';
import type { Builds } from '../builds.ts';
import { findDeployable } from '../plain/folders.ts';
import type { LeftOut } from '../proposal.ts';
import type { Repository } from '../repository.ts';
import { isSample } from '../samples.ts';
import type { Contents } from './contents.ts';
import { type Followed, type Following, followRoot, type Installation } from './follow.ts';
import { fixedPart, folderOf } from './origins.ts';
import type { Start } from './starts.ts';

/** A start that no other start deploys. */
interface Root {
  start: Start;
  installation: Installation;
  /** The files that its units read. */
  inputs: Set<string>;
  /** The folders that its units deploy. What lies in one and is not read has been switched off. */
  folders: Set<string>;
}

export async function findRoots(starts: Map<Start, Contents>, following: Following): Promise<Root[]> {
  let roots: Root[] = [];
  for (const [start, contents] of starts) {
    const isRead = (file: string) => roots.some(({ inputs }) => inputs.has(file));
    const children = contents.children.filter(({ placeOf }) => start.isBuilt || !isRead(placeOf().file));
    if (children.length === 0 || isReached(start, roots)) continue;
    const installation = await followRoot(start.path, { ...contents, children }, following);
    const inputs = new Set(installation.units.flatMap(({ contents }) => contents.flatMap(({ inputs }) => inputs)));
    const built = [...inputs].filter((file) => /\/kustomization\.ya?ml$/.test(file)).map(parentOf);
    const root = {
      start,
      installation,
      inputs,
      folders: new Set([...built, ...installation.units.flatMap(foldersOf)]),
    };
    roots = [...roots.filter((earlier) => !isReached(earlier.start, [root])), root];
  }
  const hasEntry = roots.some((root) => isFlux(root) && isEntry(root));
  const hasKustomization = roots.some(({ installation }) =>
    installation.units.some(({ kind }) => kind === 'Kustomization'),
  );
  return roots.filter((root) => {
    if (root.start.isNamed || !isFlux(root) || isEntry(root)) return true;
    // People seldom apply anything by hand but Flux's entry point, so this is most likely an application that is unused.
    const kinds = root.installation.units.map(({ kind }) => kind);
    return !hasEntry && (kinds.includes('Kustomization') || !hasKustomization);
  });
}

function isFlux({ installation }: Root): boolean {
  return installation.units.every(({ kind }) => kind === 'Kustomization' || kind === 'HelmRelease');
}

/** It lies where people put Flux's first Kustomizations, or it leads to further ones. */
function isEntry({ start, installation }: Root): boolean {
  const isUsualPlace = /(^|\/)(clusters?|bootstrap|flux|envs?|environments?)(\/|$)|(^|\/)flux-system$/.test(start.path);
  return isUsualPlace || installation.units.some(({ kind, parent }) => kind === 'Kustomization' && parent);
}

/** A unit that could not be read may deploy any folder that it names. */
function foldersOf({ drafts, declaration }: Followed): string[] {
  if (drafts.length > 0 && drafts.every(({ path, values }) => path !== undefined || values))
    return drafts.flatMap(({ path, settings }) => (path && !settings.helm?.repository ? path : []));
  const paths = leaves(declaration.object.spec).map(({ value }) => fixedPart(String(value)));
  return paths.filter((path) => path.includes('/')).flatMap((path) => folderOf(path) || []);
}

export function isReached({ files, isNamed }: Start, roots: Root[]): boolean {
  return (
    !isNamed && files.every((file) => roots.some(({ inputs, folders }) => inputs.has(file) || isCovered(folders, file)))
  );
}

/** What looks deployable, and no root leads to. */
export function undeployed(repository: Repository, builds: Builds, starts: Start[], roots: Root[]): LeftOut[] {
  const read = new Set(roots.flatMap(({ inputs, start }) => [...inputs, ...start.files]));
  const used = new Set([...read].map(parentOf));
  const isUsed = (path: string): boolean =>
    used.has(path) || (repository.folders.get(path)?.folders ?? []).some((each) => isUsed(each.path));
  const unused = findDeployable(repository, builds)
    .found.map(({ path }) => path)
    .filter((path) => !isUsed(path) && !isSample(path));
  const unread = starts.flatMap(({ path, files, isBuilt }) =>
    files.filter((file) => !read.has(file)).map((file) => (isBuilt ? path : file)),
  );
  return [
    ...unused.map((path) => ({ path, reason: 'No Application or Kustomization that init could follow deploys it.' })),
    ...unread.map((path) => ({
      path,
      reason:
        'It declares Applications or Kustomizations that no root leads to. If it is a root, name each root with --root.',
    })),
  ];
}
