import { isWithin, parentOf, pathFrom } from '../../../functions/manifests/tree.ts';
import { InputError } from '../../../functions/model/errors.ts';
import { groupBy } from '../../../functions/model/group-by.ts';
import type { Builds } from '../builds.ts';
import type { LeftOut } from '../proposal.ts';
import type { Repository } from '../repository.ts';
import { isSample, sampleReason } from '../samples.ts';
import { isUnit, mayHoldUnit } from './kinds.ts';

/** A folder that declares units and that no kustomization includes. Unless a unit deploys it, someone applied it by hand. */
export interface Start {
  path: string;
  /** Its kustomization or Chart.yaml, or else the loose files that hold units. */
  files: string[];
  isBuilt: boolean;
  /** The user says that it is a root. */
  isNamed?: true;
}

interface Options {
  helmReleases?: boolean;
  /** The only files and folders to start from. */
  root?: string[];
}

/** The outermost come first. */
export function findStarts(repository: Repository, builds: Builds, { helmReleases, root }: Options) {
  const holders = new Set(
    [...repository.texts].filter(([, text]) => mayHoldUnit(text, helmReleases)).map(([file]) => file),
  );
  const built = (root ? [...builds.all.values()] : holders.size > 0 ? builds.outermost : [])
    .filter(({ file }) => builds.withAllUsed([file]).some((used) => holders.has(used)))
    .map(({ path, file }): Start => ({ path, files: [file], isBuilt: true }));
  const isBroken = (file: string) =>
    /^apiVersion: *["']?(argoproj|\w+\.toolkit)/m.test(repository.texts.get(file) ?? '') &&
    repository.errorsIn(file).length > 0;
  const loose = builds.folders
    .filter(({ path }) => builds.all.get(path)?.tool !== 'helm')
    .flatMap(({ files }) => files.filter((file) => holders.has(file) && (root || !builds.included.has(file))))
    .filter(
      (file) => isBroken(file) || repository.manifestsIn(file).some(({ object }) => isUnit(object, helmReleases)),
    );
  const grouped = (files: string[]) =>
    [...groupBy(files, parentOf)].map(([path, files]): Start => ({ path, files, isBuilt: false }));

  if (root) {
    const starts = root.flatMap((written) => {
      const path = pathFrom('', written);
      const own = built.filter((start) => start.path === path);
      const named = own.length > 0 ? own : grouped(loose.filter((file) => path !== undefined && isWithin(path, file)));
      if (named.length > 0) return named.map((start): Start => ({ ...start, isNamed: true }));
      const message =
        "--root: This declares no Application or Kustomization. Write its path from the repository's root.";
      throw new InputError({ file: written, message });
    });
    return { starts, leftOut: [] };
  }

  const all = [...built, ...grouped(loose)];
  const depth = ({ path }: Start) => path.split('/').length;
  const leftOut: LeftOut[] = all
    .filter(({ path }) => isSample(path))
    .map(({ path }) => ({ path, reason: `${sampleReason} If not, name it with --root.` }));
  return { starts: all.filter(({ path }) => !isSample(path)).sort((a, b) => depth(a) - depth(b)), leftOut };
}
