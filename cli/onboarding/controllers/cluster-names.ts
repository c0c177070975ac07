import { posix } from 'node:path';
import { isWithin } from '../../../functions/manifests/tree.ts';
import { groupBy } from '../../../functions/model/group-by.ts';
import { formatJson } from '../../../functions/model/json.ts';
import { fullName, guessCluster } from '../naming.ts';
import type { Followed, Installation } from './follow.ts';

/** A name for the cluster that each installation's controller runs in. */
export function nameClusters(installations: Installation[]): Map<Installation, string> {
  const names = new Map<Installation, string>();
  for (const [guess, alike] of groupBy(installations, guessFor)) {
    // One cluster cannot hold two different units of one name.
    const forms = groupBy(
      alike.flatMap(({ units }) => units),
      ({ id, cluster }) => `${cluster} ${id}`,
    );
    const isDisputed = ({ id, cluster }: Followed) => new Set(forms.get(`${cluster} ${id}`)?.map(formOf)).size > 1;
    for (const installation of alike) {
      const { root, units } = installation;
      const isAlone = alike.filter((other) => posix.basename(other.root) === posix.basename(root)).length === 1;
      const own = fullName(isAlone ? posix.basename(root) : root.replace(/^(.*\/)?clusters?\//, ''));
      names.set(installation, alike.length > 1 && units.some(isDisputed) ? own : guess);
    }
  }
  return names;
}

export function formOf({ declaration, drafts }: Followed): string {
  return formatJson([declaration.placeOf().file, drafts]);
}

/** Flux is bootstrapped into one folder for each cluster, which one of its Kustomizations deploys. */
function guessFor({ root, units }: Installation): string {
  const paths = units.filter(({ kind }) => kind === 'Kustomization').flatMap(({ drafts }) => drafts[0]?.path ?? []);
  const own = paths.find((path) => isWithin(path, root));
  return /(?:^|\/)clusters?\/(.+)/.exec(own ?? '')?.[1]?.replaceAll('/', '-') ?? guessCluster(root).cluster;
}
