import maxSatisfying from 'semver/ranges/max-satisfying.js';
import { isExact } from '../../../functions/manifests/helm/pin.ts';
import { listVersions } from '../../../functions/manifests/helm/repository.ts';
import type { Fetcher } from '../../../functions/manifests/remote/fetcher.ts';
import { showableCause } from '../../../functions/model/errors.ts';
import type { Draft } from './unit.ts';

interface Chart {
  repository: string;
  chart: string;
  version: string;
}

/** A controller follows a range to its newest version. A stack stays at one, so that a plan shows each upgrade. */
export async function pinChart(fetcher: Fetcher, given: Chart): Promise<{ helm: Chart } & Partial<Draft>> {
  const { chart, version: range } = given;
  const helm = { chart, repository: given.repository.replace(/\/\/[^/]*@/, '//'), version: range || '*' };
  if (isExact(range)) return { helm };
  const unpinned = (cause: string) => ({
    helm,
    unresolved: [`version: init could not pin ${helm.version}. ${cause} Write the version that the cluster runs.`],
  });
  if (!URL.canParse(helm.repository)) return unpinned("The repository's address is not valid.");
  try {
    const versions = await listVersions(fetcher, new URL(helm.repository.replace(/\/*$/, '/')), chart);
    // Helm allows commas between conditions, and takes any prerelease once the range names one.
    const options = { includePrerelease: /\d-\w/.test(range) };
    const version = maxSatisfying(versions.filter(isExact), range.replaceAll(',', ' '), options);
    if (!version) return unpinned('No version in the repository fits.');
    return { helm: { ...helm, version }, notes: [`Pinned ${helm.version} to ${version}, the newest that fits.`] };
  } catch (error) {
    const cause = showableCause(error);
    if (cause === undefined) throw error;
    return unpinned(cause);
  }
}
