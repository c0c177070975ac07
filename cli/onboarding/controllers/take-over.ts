import type { Tools } from '../../../functions/manifests/rendering.ts';

import { few } from '../../../functions/report/text.ts';
import { applicationReader } from '../argo/application.ts';
import { applicationSetReader } from '../argo/application-set.ts';
import { type ClusterOptions, readClusterOptions } from '../argo/clusters.ts';
import type { Builds } from '../builds.ts';
import { helmReleaseReader } from '../flux/helm-release.ts';
import { kustomizationReader } from '../flux/kustomization.ts';

import type { Findings } from '../proposal.ts';
import type { Repository } from '../repository.ts';
import { ClusterObjects } from './cluster-objects.ts';
import { contentsOfStart } from './contents.ts';
import type { Following } from './follow.ts';
import { notesAbout } from './notes.ts';
import { Origins } from './origins.ts';
import { Previews } from './previews.ts';
import { proposeForUnits } from './proposals.ts';
import { findRoots, isReached, undeployed } from './roots.ts';
import type { Start } from './starts.ts';
import { sentences } from './unit.ts';

export interface TakeOverOptions extends ClusterOptions {
  /** Makes a Helm stack of each of Flux's HelmReleases. */
  helmReleases?: boolean;
  /** Sources that are this repository, as NAME or ADDRESS with an optional =FOLDER. */
  source?: string[];
}

interface Input {
  folder: string;
  repository: Repository;
  builds: Builds;
  tools: Tools;
}

/** The stacks that stand for what Flux and Argo CD deploy. Undefined if no start turns out to declare a unit. */
export async function takeOver(
  { folder, repository, builds, tools }: Input,
  starts: Start[],
  options: TakeOverOptions,
): Promise<Findings | undefined> {
  const { helmReleases } = options;
  const previews = new Previews(repository, builds, tools);
  const origins = await Origins.of(folder, repository, options.source);
  const contents = new Map(
    await Promise.all(
      starts.map(
        async (start) => [start, await contentsOfStart(start, { repository, previews }, helmReleases)] as const,
      ),
    ),
  );
  const clusters = {
    given: await readClusterOptions(options),
    ofRoots: new Set(builds.withAllUsed(starts.flatMap(({ files }) => files))),
  };
  const readers: Following['readers'] = {
    Kustomization: kustomizationReader,
    HelmRelease: helmReleaseReader,
    Application: applicationReader(clusters),
    ApplicationSet: applicationSetReader(clusters),
  };
  await origins.guessFrom(
    [...contents].flatMap(([{ path }, { objects, children }]) => {
      const known = new ClusterObjects(repository, path);
      known.add(objects);
      return children.flatMap(({ object }) => readers[object.kind]?.mentions?.(object, known) ?? []);
    }),
  );

  const following = { repository, previews, origins, tools, readers, helmReleases };
  const guessed = origins.guessed;
  let roots = await findRoots(contents, following);
  // An address that only a template gives is learnt on the way, after some units were taken for another repository's.
  if (origins.guessed !== guessed) roots = await findRoots(contents, following);
  const installations = roots.map(({ installation }) => installation);
  const unread = [...contents].flatMap(([start, { unresolved }]) =>
    unresolved.length > 0 && !isReached(start, roots) ? { path: start.path, unresolved } : [],
  );
  if (installations.length === 0 && unread.length === 0) return undefined;

  const findings = proposeForUnits(installations, unread, helmReleases);
  return {
    ...findings,
    leftOut: [...findings.leftOut, ...undeployed(repository, builds, starts, roots)],
    notes: [
      ...sentences(
        [
          roots.length > 0,
          `init started from ${few(roots, 12, ({ start }) => start.path || "the repository's root")}. To choose, use --root.`,
        ],
        [origins.guessed, `init took ${origins.guessed} for this repository, because its paths are here.`],
      ),
      ...(findings.notes ?? []),
      ...notesAbout(installations, helmReleases),
    ],
  };
}
