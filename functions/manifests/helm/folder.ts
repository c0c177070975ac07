import { posix } from 'node:path';
import type { Place } from '../../model/errors.ts';
import { InputError } from '../../model/errors.ts';
import { limits } from '../limits.ts';
import type { Survey } from '../survey.ts';
import { isWithin, leadsNowhere, leavesRepository, loops, pathFrom } from '../tree.ts';
import { type Ignores, readHelmignore } from './helmignore.ts';
import { type Dependency, type Metadata, readMetadata } from './metadata.ts';

/** A chart in the repository. Of its files, only those that describe it have been read. */
export interface ChartFolder {
  metadata: Metadata;
  /** Where Chart.yaml is. */
  place: Place;
  /** By path in the chart, each with its path in the repository, links followed. Without `charts/`. */
  files: Map<string, string>;
  /** What `charts/` holds: folders, and the paths of archives. */
  vendored: (ChartFolder | string)[];
  /** The charts that `file://` dependencies name. */
  linked: Map<Dependency, ChartFolder>;
}

/** They lie in a chart's folder on disk only. */
const neverInGit = ['.git', '.lockstep'];

/** Finds all that a chart reads in the repository. */
export function surveyChart(survey: Survey, top: string, namedAt: Place): Promise<ChartFolder> {
  const { tree } = survey;
  // The survey counts a path once, and links can bring it in many times.
  let [charts, entries] = [0, 0];

  async function visitChart(path: string, place: Place, trail: string[], outer?: Ignores): Promise<ChartFolder> {
    const refusal = (message: string) => new InputError({ message, ...place });
    const found = await survey.follow(path);
    if (found.type === 'refused') throw new InputError(found.problem);
    if (found.type !== 'folder') throw refusal(`${path} is not a folder. Correct the chart's path.`);
    const folder = found.path;
    if (trail.includes(folder)) throw refusal('This chart depends on itself. Break the cycle.');
    if (++charts > limits.subcharts) throw refusal(`The chart has more than ${limits.subcharts} subcharts. Split it.`);
    survey.inputs.add(folder);

    const open = async (name: string) => {
      const file = await survey.follow(posix.join(folder, name));
      return file.type === 'file' ? { file: file.path, bytes: await tree.read(file.path) } : undefined;
    };
    const metadata = await readMetadata(open);
    if (!metadata) throw refusal(`${path || '.'}/ has no Chart.yaml. Correct the chart's path.`);
    const ignores = outer ?? readHelmignore(new TextDecoder().decode((await open('.helmignore'))?.bytes));
    const file = posix.join(folder, 'Chart.yaml');
    const chart: ChartFolder = { metadata, place: { file }, files: new Map(), vendored: [], linked: new Map() };

    async function visitFolder(current: string, prefix: string, above: string[]): Promise<void> {
      for (const [name, entry] of await tree.children(current)) {
        const inChart = prefix + name;
        const isFolder =
          entry.type === 'link' ? (await tree.follow(entry.path)).type === 'folder' : entry.type !== 'file';
        if (neverInGit.includes(name) || inChart === '.helmignore' || ignores(inChart, isFolder)) continue;
        if (prefix === 'charts/' && /^[._]/.test(name)) continue;
        if (++entries > limits.filesInStack)
          throw refusal(`The chart has more than ${limits.filesInStack} files. Split it.`);
        const target = await survey.follow(entry.path);
        if (target.type === 'refused') throw new InputError(target.problem);
        if (target.type === 'missing') throw new InputError({ file: entry.path, message: leadsNowhere });
        if (target.type === 'file') {
          if (prefix !== 'charts/') chart.files.set(inChart, target.path);
          else if (name.endsWith('.tgz')) chart.vendored.push(target.path);
        } else if (prefix === 'charts/') {
          const inner: Ignores = (below, isFolder) => ignores(`${inChart}/${below}`, isFolder);
          chart.vendored.push(await visitChart(entry.path, { file: entry.path }, [...trail, folder], inner));
        } else {
          const isLoop = [...above, current].some((each) => isWithin(target.path, each));
          if (isLoop) throw new InputError({ file: entry.path, message: loops });
          survey.inputs.add(target.path);
          await visitFolder(target.path, `${inChart}/`, [...above, current]);
        }
      }
    }
    await visitFolder(folder, '', []);

    for (const dependency of metadata.dependencies.filter(({ repository }) => repository.startsWith('file://'))) {
      const linked = pathFrom(folder, dependency.repository.replace('file://', ''));
      if (linked === undefined) throw new InputError({ message: leavesRepository, ...dependency.place });
      chart.linked.set(dependency, await visitChart(linked, dependency.place, [...trail, folder]));
    }
    return chart;
  }

  return visitChart(top, namedAt, []);
}
