import { posix } from 'node:path';
import { fullName, isEnvironment } from '../naming.ts';
import type { Proposal } from '../proposal.ts';

const variant = /^values[-._](.+)\.ya?ml$/;
const neverEnvironment = /example|sample|template|schema|default|common|secret|local|^(ci|enc|sops)$/i;

/** A chart with values-staging.yaml and values-prod.yaml beside it is a stack for each. `files` are the chart's own. */
export function forEachEnvironment(chart: Proposal, files: string[]): Proposal[] {
  const variants = files.flatMap((path) => {
    const file = posix.basename(path);
    const name = variant.exec(file)?.[1];
    return name ? { file, name } : [];
  });
  const candidates = variants.filter(({ name }) => !neverEnvironment.test(name));
  // One file for production shows that values-eu.yaml beside it is for a place too, and not for a feature.
  const chosen = candidates.some(({ name }) => name.split(/[-._]/).some(isEnvironment)) ? candidates : [];
  const notes = variants
    .filter((each) => !chosen.includes(each))
    .map(({ file }) => `No stack reads ${file}. If it is in use, list it under helm.valuesFiles.`);
  if (chosen.length === 0) return [{ ...chart, notes }];
  const release = fullName(posix.basename(chart.path)).toLowerCase().replaceAll('_', '-');
  return chosen.map(({ file, name }) => ({
    name: fullName(`${chart.name}-${name}`),
    path: chart.path,
    cluster: name,
    clusterReason: `a guess, from ${file}`,
    settings: { helm: { release, valuesFiles: [file] } },
    notes,
  }));
}
