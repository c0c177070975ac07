import { parentOf } from '../../../functions/manifests/tree.ts';
import type { Builds } from '../builds.ts';
import { proposeFor, uniqueNamer } from '../naming.ts';
import type { Findings, Proposal } from '../proposal.ts';
import type { Repository } from '../repository.ts';
import { isSample, sampleReason } from '../samples.ts';
import { forEachEnvironment } from './chart-values.ts';
import { findDeployable } from './folders.ts';
import { proposeForNamespaces } from './namespaces.ts';
import { foldIntoPatterns } from './patterns.ts';

/** The stacks of a repository that no controller describes, guessed from its folders. */
export async function proposeForFolders(repository: Repository, builds: Builds): Promise<Findings> {
  const namespaces = proposeForNamespaces(repository, builds);
  const { found, leftOut } = findDeployable(repository, builds, namespaces.taken);
  const real = found.filter(({ path }) => !isSample(path));
  const finished = real.filter(({ path }) => !/(^|\/)_?bases?(\/|$)/.test(path));
  // Where there is nothing but bases, they are what is deployed.
  const chosen = new Set(finished.length + namespaces.proposals.length > 0 ? finished : real);
  const passedOver = found
    .filter((each) => !chosen.has(each))
    .map(({ path }) => ({ path, reason: isSample(path) ? sampleReason : 'It is a base that no overlay uses.' }));

  const flat = new Set(found.filter(({ isFlat }) => isFlat).map(({ path }) => path));
  const unique = uniqueNamer();
  const proposals = proposeFor([...chosen].map(({ path }) => path))
    .flatMap((proposal): Proposal[] => {
      const { path } = proposal;
      if (builds.all.get(path)?.tool === 'helm')
        return forEachEnvironment(proposal, repository.folders.get(path)?.files ?? []);
      // What lies beside a cluster's namespaces goes to that cluster too.
      const { cluster, clusterReason } = namespaces.proposals.find((each) => parentOf(each.path) === path) ?? proposal;
      return [flat.has(path) ? { ...proposal, cluster, clusterReason, settings: { recursive: false } } : proposal];
    })
    .map((proposal) => ({
      ...proposal,
      name: isNamespace(proposal.name) ? unique(`${proposal.name}-folder`) : unique(proposal.name),
    }));

  function isNamespace(name: string): boolean {
    return namespaces.taken.some((path) => path.endsWith(`/${name.toLowerCase()}`));
  }

  const isAlike = ({ settings, notes = [] }: Proposal) => !settings && notes.length === 0;
  const folded = await foldIntoPatterns(repository.tree, proposals.filter(isAlike));
  return {
    proposals: [...folded, ...proposals.filter((each) => !isAlike(each)), ...namespaces.proposals].sort((a, b) =>
      a.path === b.path ? 0 : a.path < b.path ? -1 : 1,
    ),
    leftOut: [...leftOut, ...passedOver, ...namespaces.leftOut],
  };
}
