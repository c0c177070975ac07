import { type Group, groupsOf } from '../../model/group-by.ts';
import { wordingOf } from '../wording.ts';
import type { StackRow } from './view.ts';

/** The stacks whose names differ only in their environment. */
export interface Application {
  name: string;
  stacks: Group<StackRow>;
}

/** In the order in which a change usually travels. */
const environments = [
  'sandbox|preview',
  'dev|development',
  'test|qa',
  'stage|staging|stg|uat',
  'preprod|canary',
  'prod|production|prd',
].map((names) => new RegExp(`^(${names})$`));

const wordsOf = (name: string) => name.toLowerCase().split(/[^a-z\d]+/);
const stageOf = (word: string) => environments.findIndex((names) => names.test(word));

/** Sorted by name. Within one, environments that have no known name keep the order of lockstep.yaml. */
export function applicationsOf(rows: readonly StackRow[]): Application[] {
  const stage = ({ status }: StackRow) =>
    [status.stack, status.cluster]
      .flatMap(wordsOf)
      .map(stageOf)
      .find((index) => index >= 0) ?? environments.length;
  return groupsOf(
    rows.toSorted((a, b) => stage(a) - stage(b)),
    applicationName,
  )
    .map((stacks) => ({ name: applicationName(stacks[0]), stacks }))
    .sort((a, b) => a.name.localeCompare(b.name, 'en', { numeric: true }));
}

/** Gives `shop` for `shop-prod-eu` on the cluster `eu-1`, and the empty name for a stack named just `staging`. */
function applicationName({ status }: StackRow): string {
  const cluster = wordsOf(status.cluster);
  const words = wordsOf(status.stack).filter((word) => stageOf(word) < 0);
  // A number alone says too little: `shard-1` on `eu-1` is not `shard`.
  const whole = `-${words.join('-')}-`.replace(`-${cluster.filter((word) => stageOf(word) < 0).join('-')}-`, '-');
  return whole
    .split('-')
    .filter((word) => word && !(cluster.includes(word) && /\D/.test(word)))
    .join('-');
}

/** Each environment often pulls from a registry of its own, so only an image's last part tells them apart. */
export function shortImage(image: string): string {
  return image.slice(image.lastIndexOf('/') + 1);
}

/** The images, by their short name, that some of the application's stacks run and others do not. */
export function differingImages({ stacks }: Application): Set<string> {
  const known = stacks.flatMap(({ images }) => (images ? [images.names.map(shortImage)] : []));
  return new Set(known.flat().filter((image) => known.some((names) => !names.includes(image))));
}

/** Every environment is applied and runs the same images, and nothing is known to be wrong with any. */
export function isSteady(application: Application): boolean {
  const isFine = ({ status, seen, drift }: StackRow) =>
    ['done', 'dropped'].includes(wordingOf(status).stage) &&
    !drift &&
    seen?.health !== 'unhealthy' &&
    seen?.health !== 'progressing';
  return application.stacks.every(isFine) && differingImages(application).size === 0;
}
