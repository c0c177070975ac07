import satisfies from 'semver/functions/satisfies.js';
import type { Place } from '../../model/errors.ts';
import { InputError } from '../../model/errors.ts';
import { groupBy } from '../../model/group-by.ts';
import { remember } from '../../model/remember.ts';
import { limits } from '../limits.ts';
import type { Fetcher } from '../remote/fetcher.ts';
import type { Tree } from '../tree.ts';
import { type Room, unpackChart } from './archive.ts';
import type { ChartFolder } from './folder.ts';
import { type Dependency, type Metadata, readMetadata } from './metadata.ts';
import { type ChartPin, isExact, isSameVersion, pinOf } from './pin.ts';
import { fetchChart } from './repository.ts';

/** A chart in memory, with all that it depends on. */
export interface Chart {
  metadata: Metadata;
  /** By path in the chart. Without `charts/`. */
  files: Map<string, Uint8Array>;
  /** The same files' paths in the repository. Empty for a packaged chart. */
  sources: Map<string, string>;
  /** What stands in the repository for the chart as a whole. */
  place: Place;
  subcharts: Chart[];
}

export function loadChart(source: ChartFolder | ChartPin, tree: Tree, fetcher: Fetcher): Promise<Chart> {
  const room: Room = { bytes: limits.stackBytes, files: limits.filesInStack };
  const fromArchive = async (archive: Uint8Array, place: Place) =>
    fromFiles(await unpackChart(archive, room, place), place);
  const fromPin = async (pin: ChartPin) => fromArchive(await fetchChart(fetcher, pin), pin.place);

  async function fromFiles(all: Map<string, Uint8Array>, place: Place): Promise<Chart> {
    const files = new Map([...all].filter(([path]) => !path.startsWith('charts/')));
    const metadata = await readMetadata(async (file) => {
      const bytes = files.get(file);
      return bytes && { file, bytes };
    }).catch(() => undefined);
    if (!metadata)
      throw new InputError({
        message: 'The archive holds a chart without a valid Chart.yaml. Tell its publisher.',
        ...place,
      });
    const subcharts: Chart[] = [];
    const below = [...all].filter(([path]) => /^charts\/[^._]/.test(path));
    for (const [name, members] of groupBy(below, ([path]) => path.split('/')[1] ?? '')) {
      const single = all.get(`charts/${name}`);
      if (!single) {
        subcharts.push(
          await fromFiles(
            new Map(members.map(([path, bytes]) => [path.slice(`charts/${name}/`.length), bytes])),
            place,
          ),
        );
      } else if (name.endsWith('.tgz')) subcharts.push(await fromArchive(single, place));
    }
    return { metadata, files, sources: new Map(), place, subcharts };
  }

  async function fromFolder({ metadata, place, files, vendored, linked }: ChartFolder): Promise<Chart> {
    const present = await Promise.all(
      vendored.map(async (each) =>
        typeof each === 'string' ? fromArchive(await tree.read(each), { file: each }) : fromFolder(each),
      ),
    );
    // Under several aliases, a chart is still there once.
    const loaded = new Map<string, Promise<Chart>>();
    const resolve = (dependency: Dependency) => {
      const folder = linked.get(dependency);
      if (folder) return remember(loaded, folder.place.file, () => fromFolder(folder));
      const chosen = choose(dependency, metadata.locked, present);
      return 'files' in chosen ? chosen : remember(loaded, `${chosen.name} ${chosen.version}`, () => fromPin(chosen));
    };
    const listed = await Promise.all(metadata.dependencies.map(async (each) => checked(each, await resolve(each))));
    const unlisted = present.filter((chart) => !metadata.dependencies.some(({ name }) => name === chart.metadata.name));
    const contents = await Promise.all([...files].map(async ([path, file]) => [path, await tree.read(file)] as const));
    return { metadata, place, files: new Map(contents), sources: files, subcharts: [...new Set(listed), ...unlisted] };
  }

  return 'repository' in source ? fromPin(source) : fromFolder(source);
}

/** A copy in `charts/` counts if it is the version asked for. Otherwise that version is fetched. */
function choose(
  { name, version, repository, place }: Dependency,
  locked: Dependency[],
  present: Chart[],
): Chart | ChartPin {
  const pinned = isExact(version)
    ? version
    : locked.find((each) => each.name === name && isInRange(each.version, version))?.version;
  const copy = present.find(
    ({ metadata }) =>
      metadata.name === name &&
      (pinned ? isSameVersion(metadata.version, pinned) : isInRange(metadata.version, version)),
  );
  if (copy) return copy;
  if (repository && pinned) return pinOf(repository, name, pinned, place);
  const message = repository
    ? `The dependency ${name} has the version range "${version}", which no Chart.lock pins. Write an exact version, or run \`helm dependency update\` and commit Chart.lock.`
    : `The dependency ${name} has no repository, and charts/ holds no version ${version} of it. Add one of the two.`;
  throw new InputError({ message, ...place });
}

/** Helm would render a chart that does not fit, but without the dependency's alias and condition. */
function checked({ name, version, place }: Dependency, chart: Chart): Chart {
  const found = chart.metadata;
  if (found.name === name && isInRange(found.version, version)) return chart;
  const message = `This asks for ${name} ${version}, and the chart there is ${found.name} ${found.version}. Correct one of the two.`;
  throw new InputError({ message, ...place });
}

function isInRange(version: string, range: string): boolean {
  // Helm allows commas between conditions, and versions of fewer than three parts.
  const whole = version.replace(/^(v?\d+)$/, '$1.0').replace(/^(v?\d+\.\d+)$/, '$1.0');
  return satisfies(whole, range.replaceAll(',', ' '), { includePrerelease: true, loose: true });
}
