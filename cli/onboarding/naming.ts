import { groupBy } from '../../functions/model/group-by.ts';
import type { Proposal } from './proposal.ts';

const listsClusters = /^clusters?$/i;
const listsEnvironments = /^(overlays?|envs?|environments?)$/i;
const environment = /^(prod(uction)?|prd|pre-?prod|live|stag(e|ing)|stg|dev(elopment)?|test|qa|uat)$/i;
/** Folders that only hold other folders, and say nothing about a stack. */
const filler =
  /^(apps?|applications|services|k8s|kubernetes|kustomize|helm|charts?|manifests|deploy(ments?)?|clusters?|overlays?|envs?|environments?)$/i;
const longestName = 120;

export function proposeFor(paths: string[]): Proposal[] {
  const rivals = groupBy(paths, (path) => shortName(path).toLowerCase());
  const unique = uniqueNamer();
  return paths.map((path) => {
    const wanted = rivals.get(shortName(path).toLowerCase())?.length === 1 ? shortName(path) : fullName(path);
    return { name: unique(wanted), path, ...guessCluster(path) };
  });
}

/** Numbers a name that it has given before. */
export function uniqueNamer(): (wanted: string) => string {
  const taken = new Set<string>();
  return (wanted) => {
    let name = wanted;
    for (let number = 2; taken.has(name.toLowerCase()); number++) name = `${wanted}-${number}`;
    taken.add(name.toLowerCase());
    return name;
  };
}

/** The names that a pattern's stacks may have, best first, with `{1}` and so on where it has a `*`. */
export function nameTemplates(pattern: string): string[] {
  let stars = 0;
  const steps = pattern.split('/').map((step) => (step === '*' ? `{${++stars}}` : step));
  return [steps.filter((step) => !filler.test(step)).join('-'), steps.join('-')];
}

function shortName(path: string): string {
  const telling = path.split('/').filter((step) => !filler.test(step));
  return fullName(telling.join('/') || path);
}

export function fullName(path: string): string {
  const plain = path.normalize('NFD').replace(/\p{M}/gu, '');
  const name = plain.replace(/[^\w.-]+/g, '-').slice(-longestName);
  return name.replace(/^[_.-]+|-+$/g, '') || 'default';
}

export function isEnvironment(word: string): boolean {
  return environment.test(word);
}

export function isNamespaceName(name: string): boolean {
  return /^[a-z\d]([a-z\d-]{0,61}[a-z\d])?$/.test(name);
}

/** Only a whole folder's name counts, since `shop-dev` is as likely a namespace. */
export function guessCluster(path: string): Pick<Proposal, 'cluster' | 'clusterReason'> {
  const steps = path.split('/');
  const below = (parent: RegExp) => steps.find((_, index) => parent.test(steps[index - 1] ?? ''));
  const cluster = below(listsClusters) ?? below(listsEnvironments) ?? steps.findLast(isEnvironment);
  return cluster
    ? { cluster, clusterReason: 'a guess, from the path' }
    : { cluster: 'default', clusterReason: 'a guess: the path names none' };
}
