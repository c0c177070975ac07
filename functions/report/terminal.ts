import type { ControlChange } from '../model/control-change.ts';
import { describePlace, type Problem } from '../model/errors.ts';
import type { Group } from '../model/group-by.ts';
import { nameOf } from '../model/object.ts';
import { type Action, countActions, type FieldChange, type StackPlan } from '../model/plan.ts';
import type { Health, Result, StackResult } from '../model/run.ts';
import { controlsHeading, describeControlChange, groupControlChanges } from './controls.ts';
import { diffLines } from './diff.ts';
import { holdsBesidesPause } from './holds.ts';
import {
  type Cause,
  causedBy,
  causes,
  groupAlike,
  groupRisks,
  isDangerous,
  type RiskGroup,
  type StackChange,
  stacksOf,
  tally,
  tallyDone,
  visibleChanges,
} from './outline.ts';
import { describeTakenAlong, explain, riskHeading, riskOrigin, sharedTitle, summarize, titleOf } from './summary.ts';
import { count, harmless, number, time } from './text.ts';

interface Options {
  color: boolean;
}

const codes = { plain: 0, bold: 1, dim: 2, red: 31, green: 32, yellow: 33 };
type Style = keyof typeof codes;

/** Every line is printed through `linesText`, so no data reaches the terminal with its control characters. */
export type Line = readonly [style: Style, text: string];

const actionStyles: Record<Action, Style> = {
  create: 'green',
  update: 'yellow',
  adopt: 'yellow',
  forget: 'yellow',
  replace: 'red',
  delete: 'red',
  unchanged: 'plain',
};

const causeHeadings: Record<Cause, string> = {
  edit: 'Changes',
  drift: 'Drift that will be reverted',
  backlog: 'Earlier merges, not yet applied',
};

const healthWords: Record<Health, string> = {
  healthy: 'healthy',
  unhealthy: 'not healthy',
  progressing: 'still rolling out',
  unknown: 'health not checked',
};

const unfinished: [Result, string][] = [
  ['failed', ''],
  ['unknown', ' (the write got no answer, so it may have landed)'],
  ['held', ' (not approved)'],
  ['skipped', ' (not tried)'],
];

/** The whole plan, led by its risks. A terminal is read from the bottom, so deletes, errors and the verdict come last. */
export function planText(
  stacks: readonly StackPlan[],
  options: Options,
  controls: readonly ControlChange[] = [],
): string {
  const changes = visibleChanges(stacks);
  const diffs = causes.flatMap((cause) => {
    const groups = groupAlike(causedBy(cause, changes));
    return groups.length > 0 ? [[['bold', causeHeadings[cause]] as const], ...groups.map(changeLines)] : [];
  });
  const dangerous = changes.filter(({ change }) => isDangerous(change));
  const risks = groupRisks(changes);
  const riskTitle = riskHeading(risks.flat().length);
  const paragraphs = [
    titled(controlsHeading, groupControlChanges(controls).flatMap(controlLines)),
    titled(riskTitle, risks.flatMap(riskLines)),
    ...diffs,
    titled('Warnings', stacks.flatMap(warningLines)),
    titled('Deletes and replaces', dangerous.map(dangerLine)),
    titled(
      'Errors',
      stacks.flatMap(({ name, errors }) => errors.flatMap((error) => problemLines(error, `${name}: `))),
    ),
    stacks.flatMap(stackLines),
    controls.length > 0 ? [['yellow', `${controlsHeading}, as listed at the top.`] as const] : [],
    risks.length > 0 ? [['yellow', `${riskTitle}, as listed at the top.`] as const] : [],
    [verdict(stacks, changes)],
  ];
  return linesText(paragraphs, options);
}

export function resultText(results: readonly StackResult[], options: Options): string {
  return linesText(results.map(resultLines), options);
}

export function problemsText(problems: readonly Problem[], options: Options): string {
  return linesText([problems.flatMap((problem) => problemLines(problem, 'Error: '))], options);
}

export function linesText(paragraphs: readonly (readonly Line[])[], { color }: Options): string {
  const paint = ([style, text]: Line) =>
    color && style !== 'plain' ? `\u001b[${codes[style]}m${harmless(text)}\u001b[0m` : harmless(text);
  return paragraphs.flatMap((lines) => (lines.length > 0 ? lines.map(paint).join('\n') : [])).join('\n\n');
}

export const indent = ([style, text]: Line): Line => [style, `  ${text}`];

export function titled(title: string, lines: readonly Line[]): Line[] {
  return lines.length > 0 ? [['bold', title], ...lines.map(indent)] : [];
}

function changeLines(group: Group<StackChange>): Line[] {
  const [{ change }] = group;
  const summary = summarize(change, String).join(' · ');
  const remarks = [...(summary ? [summary] : []), ...explain(change), ...change.notes];
  const body = [...remarks.map((remark): Line => ['plain', remark]), ...fieldLines(change.fields)];
  const titles = group.map(
    (one): Line => [actionStyles[change.action], `${change.action} ${titleOf(one.change)} in ${one.stack}`],
  );
  return [...titles, ...body.map(indent)].map(indent);
}

export function fieldLines(fields: readonly FieldChange[]): Line[] {
  const signStyles = { '+': 'green', '-': 'red', ' ': 'dim' } as const;
  return diffLines(fields).map(({ sign, text }) => [signStyles[sign], `${sign} ${text}`]);
}

function controlLines(group: Group<ControlChange>): Line[] {
  const { title, details } = describeControlChange(group, String);
  return [['yellow', title], ...details.map((detail) => indent(['plain', detail]))];
}

function riskLines(group: RiskGroup): Line[] {
  const [{ change }] = group;
  const title = `${sharedTitle(group)} in ${stacksOf(group).join(', ')}${riskOrigin(change)}`;
  return [['yellow', title], ...(change.risks ?? []).map((risk) => indent(['plain', risk]))];
}

function dangerLine({ stack, change }: StackChange): Line {
  const along = change.takesAlong?.length ? `, which ${describeTakenAlong(change.takesAlong, String)}` : '';
  return ['red', `${change.action} ${nameOf(change)} in ${stack}${along}`];
}

function warningLines({ name, warnings, changes }: StackPlan): Line[] {
  const ofObjects = changes.flatMap((change) => change.warnings.map((warning) => `${nameOf(change)}: ${warning}`));
  return [...warnings, ...ofObjects].map((warning) => ['yellow', `${name}: ${warning}`]);
}

function problemLines({ message, file, line }: Problem, prefix: string): Line[] {
  const place = file === undefined ? '' : `${describePlace({ file, line })}: `;
  const lines = message.trimEnd().split(/\r?\n/);
  return lines.map((text, index) => ['red', index === 0 ? prefix + place + text : `    ${text}`]);
}

function pauseLines({ pause }: Pick<StackPlan, 'pause'>): Line[] {
  if (!pause) return [];
  const until = pause.until ? ` until ${time(pause.until)}` : '';
  return [['yellow', `  paused by ${pause.by} at ${time(pause.at)}${until}${pause.reason ? `: ${pause.reason}` : ''}`]];
}

function stackLines(stack: StackPlan): Line[] {
  const facts = [tally(visibleChanges([stack])), stack.errors.length > 0 && count(stack.errors.length, 'error')];
  const found = facts.filter(Boolean).join(', ') || 'up to date';
  const holds = holdsBesidesPause(stack).map(({ reason }): Line => ['yellow', `  held: ${reason}`]);
  return [['plain', `${stackTitle(stack)}: ${found}`], ...pauseLines(stack), ...holds];
}

function stackTitle({ name, cluster }: Pick<StackPlan, 'name' | 'cluster'>): string {
  return cluster ? `${name} on ${cluster}` : name;
}

function verdict(stacks: readonly StackPlan[], changes: readonly StackChange[]): Line {
  const failed = stacks.filter(({ errors }) => errors.length > 0).length;
  if (failed > 0) return ['red', `Plan failed in ${count(failed, 'stack')}.`];
  if (changes.length === 0) return ['green', 'No changes.'];
  return ['bold', `Plan: ${tally(changes)} in ${count(stacksOf(changes).length, 'stack')}.`];
}

function resultLines(stack: StackResult): Line[] {
  const changes = stack.changes.filter(({ action }) => action !== 'unchanged');
  const having = (wanted: Result) => changes.filter(({ result }) => result === wanted);
  const left = unfinished.flatMap(([result, meaning]) =>
    having(result).map(
      (change): Line => [
        result === 'failed' ? 'red' : 'yellow',
        `${result}: ${change.action} ${nameOf(change)}${meaning}`,
      ],
    ),
  );
  const counts = [
    tallyDone(countActions(having('applied'))) ||
      (left.length + stack.errors.length > 0 ? 'nothing applied' : 'nothing to change'),
    ...unfinished.flatMap(([result]) =>
      having(result).length > 0 ? `${number(having(result).length)} ${result}` : [],
    ),
  ];
  const wentWell = left.length === 0 && stack.errors.length === 0 && stack.health !== 'unhealthy';
  const { suspended, unknownHealth } = stack;
  const noted = suspended ? 'suspended' : unknownHealth && 'health unknown';
  const notes = (suspended ?? unknownHealth ?? []).flatMap((note) =>
    problemLines({ message: note.reason }, `${noted}: ${nameOf(note)}: `).map(([, text]): Line => ['yellow', text]),
  );
  const style = noted && stack.errors.length === 0 ? 'yellow' : wentWell ? 'green' : 'red';
  return [
    [style, `${stackTitle(stack)}: ${counts.join(', ')}; ${noted ?? healthWords[stack.health]}`],
    ...notes.map(indent),
    ...pauseLines(stack),
    ...left.map(indent),
    ...stack.errors.flatMap((error) => problemLines(error, 'Error: ')).map(indent),
  ];
}
