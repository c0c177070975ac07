import { groupsOf } from '../../model/group-by.ts';
import type { Health } from '../../model/run.ts';
import { type Block, fitting, fold, frameBytes, join, type Section, share, sizeOf } from '../markdown/fit.ts';
import { cellCode, commit, row } from '../markdown/syntax.ts';
import { capitalize, count, number, time } from '../text.ts';
import { wordingOf } from '../wording.ts';
import { type Application, applicationsOf, differingImages, isSteady, shortImage } from './applications.ts';
import { needsPerson } from './attention.ts';
import { describeMerged, type StackRow } from './view.ts';

/** Any rows after these are folded away. */
const mostUnfolded = 40;
const mostImages = 4;
const longestImage = 48;
const mostClusters = 30;

const healthWords: Record<Health, string> = {
  healthy: 'Healthy',
  unhealthy: '**Not healthy**',
  progressing: 'Rolling out',
  unknown: 'Unknown',
};

/** One table of all stacks. Where they are many, it counts them by cluster, and folds away those with nothing to see. */
export function stacksSection(stacks: readonly StackRow[]): Section {
  const applications = applicationsOf(stacks);
  const heading = `### ${capitalize(count(stacks.length, 'stack'))}`;
  if (stacks.length <= mostUnfolded) return share([heading, { section: openTable(applications), rank: 0, floor: 0 }]);
  const [steady, others] = [applications.filter(isSteady), applications.filter((each) => !isSteady(each))];
  return share([
    heading,
    clusterTable(stacks),
    others.length > 0 ? '#### Applications that differ between environments, or are not at rest' : '',
    { section: openTable(others), rank: 0, floor: 0 },
    { section: steadyTable(steady), rank: 1, floor: 2000 },
  ]);
}

function table(titles: string[], rows: Block[]): Block {
  return rows.length > 0 ? join([row(titles), row(titles.map(() => ':--')), ...rows], '\n') : { text: '' };
}

const fullTitles = ['Stack', 'Cluster', 'Commit', 'Images', 'Health', 'Drift', 'Status'];

function notShown(rest: number): Block {
  return rest > 0 ? { text: `**Not shown here: ${count(rest, 'more stack')}.**`, shortened: true } : { text: '' };
}

function openTable(applications: Application[]): Section {
  const lines = fullLines(applications);
  return (room) => {
    const shown = fitting(lines, room - frameBytes, (line) => line);
    // The fold does not part an application's environments, unless they are too many.
    const nextApplication = shown.findIndex(({ isFirst }: Line, index) => isFirst && index >= mostUnfolded);
    const open = Math.min(nextApplication < 0 ? shown.length : nextApplication, 2 * mostUnfolded);
    return join([
      table(fullTitles, shown.slice(0, open)),
      fold(`<b>${count(shown.length - open, 'more stack')}</b>`, table(fullTitles, shown.slice(open))),
      notShown(lines.length - shown.length),
    ]);
  };
}

function steadyTable(applications: Application[]): Section {
  const lines = fullLines(applications);
  const summary = `<b>${count(applications.length, 'application')} at rest</b>, with the same images in every environment`;
  return (room) => {
    const whole = fold(summary, table(fullTitles, lines));
    if (sizeOf(whole) <= room || applications.length === 0) return whole;
    const shown = fitting(applications, room - frameBytes, briefLine);
    const rest = applications.slice(shown.length).flatMap(({ stacks }) => stacks);
    const brief = fold(summary, table(['Application', 'Stacks', 'Images'], shown));
    return { ...join([brief, notShown(rest.length)]), shortened: true };
  };
}

function briefLine({ name, stacks }: Application): Block {
  const images = stacks.flatMap(({ images }) => (images ? [images.names.map(shortImage)] : []))[0] ?? [];
  const title = stacks.length > 1 && name ? name : stacks[0].status.stack;
  return { text: row([cellCode(title), number(stacks.length), imageList(images, new Set())]) };
}

type Line = Block & { isFirst?: boolean };

/** A row for each stack. An empty row sets an application with several environments apart from its neighbours. */
function fullLines(applications: Application[]): Line[] {
  return applications.flatMap((application, position) => {
    const differing = differingImages(application);
    const isApart = position > 0 && [application, applications[position - 1]].some((each) => each?.stacks[1]);
    return application.stacks.map((stack, index) => ({
      text: `${isApart && index === 0 ? '| |\n' : ''}${row(cellsOf(stack, differing))}`,
      isFirst: index === 0,
    }));
  });
}

function cellsOf(stack: StackRow, differing: Set<string>): string[] {
  const { status, applied, lastHealthy, waiting, seen, images, drift } = stack;
  const { word, cell } = wordingOf(status);
  const lines = (...parts: (string | undefined)[]) => parts.filter(Boolean).join('<br>');
  return [
    cellCode(status.stack),
    cellCode(status.cluster),
    lines(applied && describeMerged(applied), lastHealthy && `Last healthy: ${commit(lastHealthy)}`),
    lines(
      imageList(images?.names ?? [], differing),
      images?.names[0] && images.outdatedSince && `As of ${time(images.outdatedSince)}`,
    ),
    seen ? lines(healthWords[seen.health], time(seen.seenAt)) : '',
    drift === undefined ? (applied ? 'Not checked' : '') : drift > 0 ? `**${count(drift, 'object')}**` : 'None',
    lines(cell?.(status) ?? capitalize(word), waiting && `Not applied: ${describeMerged(waiting)}`),
  ];
}

/** Those that differ between environments come first, in bold. */
function imageList(images: string[], differing: Set<string>): string {
  const differs = (image: string) => differing.has(shortImage(image));
  const shown = images.toSorted((a, b) => Number(differs(b)) - Number(differs(a))).slice(0, mostImages);
  const lines = shown.map((image) => {
    const whole = image.replace(/(@sha256:[\da-f]{12})[\da-f]+$/, '$1…');
    const text = cellCode(whole.length > longestImage && whole.includes('/') ? `…/${shortImage(whole)}` : whole);
    return differs(image) ? `**${text}**` : text;
  });
  return [...lines, ...(images.length > mostImages ? [`and ${images.length - mostImages} more`] : [])].join('<br>');
}

function clusterTable(stacks: readonly StackRow[]): string {
  const columns: Record<string, (stack: StackRow) => unknown> = {
    Stacks: () => true,
    Healthy: ({ seen }) => seen?.health === 'healthy',
    'Not healthy': ({ seen }) => seen?.health === 'unhealthy',
    Drifted: ({ drift }) => drift,
    'On their way': ({ status }) => !needsPerson(status) && ['running', 'waiting'].includes(wordingOf(status).stage),
    Stopped: ({ status }) => needsPerson(status),
  };
  const line = (title: string, some: StackRow[]) => ({
    text: row([title, ...Object.values(columns).map((counts) => number(some.filter(counts).length))]),
  });
  const clusters = groupsOf(stacks, ({ status }) => status.cluster);
  const rest = clusters.slice(mostClusters);
  return table(
    ['Cluster', ...Object.keys(columns)],
    [
      ...clusters.slice(0, mostClusters).map((some) => line(cellCode(some[0].status.cluster), some)),
      ...(rest.length > 0 ? [line(count(rest.length, 'more cluster'), rest.flat())] : []),
    ],
  ).text;
}
