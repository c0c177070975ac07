import { posix } from 'node:path';
import { isCovered, isWithin } from '../../../functions/manifests/tree.ts';
import type { Builds } from '../builds.ts';
import type { LeftOut } from '../proposal.ts';
import type { Folder, Repository } from '../repository.ts';

// These tools' own settings look like manifests.
const toolSettings = /^apiVersion: *["']?(skaffold|backstage\.io|eksctl\.io|kind\.x-k8s\.io|k3d\.io)\//m;

interface Deployable {
  path: string;
  /** Its subfolders hold other things than manifests. */
  isFlat?: boolean;
}

/** The charts, the kustomizations that nothing includes, and the folders of plain manifests. None lies in `taken`. */
export function findDeployable(repository: Repository, builds: Builds, taken: string[] = []) {
  const found: Deployable[] = [];
  const leftOut: LeftOut[] = [];
  const outermost = new Set(builds.outermost);
  const skipped = new Set(taken);
  // Whatever lies below one of these is a part of it, or a leftover.
  const covered = new Set<string>();

  /** A plain stack reads all that lies below its folder. */
  function hasObstacle(folder: Folder): boolean {
    return (
      builds.all.has(folder.path) || sortFiles(repository, folder).others.length > 0 || folder.folders.some(hasObstacle)
    );
  }

  for (const folder of builds.folders) {
    const { path } = folder;
    const build = builds.all.get(path);
    if (isCovered(skipped, path)) continue;
    if (build) {
      covered.add(path);
      if (outermost.has(build)) found.push({ path });
    }
    if (isCovered(covered, path)) continue;
    const { manifests, others } = sortFiles(repository, folder);
    if (manifests.every((file) => builds.included.has(file))) continue;
    if (others.length > 0) {
      const reason = `It holds manifests, but a stack there would read ${others[0]} too. Give them a folder of their own.`;
      leftOut.push({ path, reason });
    } else if (folder.folders.some(hasObstacle) || taken.some((each) => isWithin(path, each))) {
      found.push({ path, isFlat: true });
    } else {
      covered.add(path);
      found.push({ path });
    }
  }
  return { found, leftOut };
}

/** A folder's own files. They are not parsed, so that a manifest with a mistake still gets its stack, and then its error. */
export function sortFiles({ texts }: Repository, { files }: Folder): { manifests: string[]; others: string[] } {
  const sorted = { manifests: [] as string[], others: [] as string[] };
  for (const file of files.filter((each) => !posix.basename(each).startsWith('.'))) {
    const text = texts.get(file) ?? '';
    if (looksLikeManifest(text)) sorted.manifests.push(file);
    else if (/^\s*[^\s#-]|^- /m.test(text)) sorted.others.push(file);
  }
  return sorted;
}

function looksLikeManifest(text: string): boolean {
  return /^apiVersion:|"apiVersion" *:/m.test(text) && /^kind:|"kind" *:/m.test(text) && !toolSettings.test(text);
}
