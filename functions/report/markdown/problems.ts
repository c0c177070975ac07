import { describePlace, describeProblem, type Problem } from '../../model/errors.ts';
import { groupsOf } from '../../model/group-by.ts';
import { nameOf } from '../../model/object.ts';
import type { Pause, StackPlan } from '../../model/plan.ts';
import { count, few, time } from '../text.ts';
import { list, type Section } from './fit.ts';
import { code, command, longestMessage, prose } from './syntax.ts';

type StackProblem = Problem & { stack?: string; object?: string };

const mostSubjects = 5;

export function errorsOf(stacks: readonly Pick<StackPlan, 'name' | 'errors'>[]): StackProblem[] {
  return stacks.flatMap(({ name, errors }) => errors.map((error) => ({ ...error, stack: name })));
}

export function warningsOf(stacks: readonly StackPlan[]): StackProblem[] {
  return stacks.flatMap(({ name, warnings, changes }) => [
    ...warnings.map((message) => ({ message, stack: name })),
    ...changes.flatMap((change) =>
      change.warnings.map((message) => ({ message, stack: name, object: nameOf(change) })),
    ),
  ]);
}

/** Each distinct problem once, with all that have it. */
export function problemList(heading: string, problems: readonly StackProblem[], noun: string): Section {
  return list(
    heading,
    groupsOf(problems, describeProblem),
    (alike) => {
      const [{ message, file, line }] = alike;
      const subjects = [...new Set(alike.flatMap(subjectOf))];
      const where = [
        ...(file === undefined ? [] : [code(describePlace({ file, line }))]),
        ...(subjects.length > 0 ? [few(subjects, mostSubjects, String)] : []),
      ];
      return {
        text: where.length > 0 ? `- ${where.join(' in ')}<br>${prose(message)}` : `- ${prose(message)}`,
        shortened: message.length > longestMessage || subjects.length > mostSubjects,
      };
    },
    (rest) => `**Not shown here: ${count(rest.length, `more ${noun}`)}.**`,
  );
}

function subjectOf({ stack, object }: StackProblem): string[] {
  if (stack === undefined) return [];
  return [object === undefined ? code(stack) : `${code(object)} in ${code(stack)}`];
}

export function describePause(stack: string, { by, at, until, reason }: Pause, where = ''): string {
  const why = reason ? ` (${code(reason)})` : '';
  const end = until ? ` ${time(until)}, or until` : '';
  return `${code(stack)} was paused by ${code(by)} at ${time(at)}${why}. Nothing is applied to it until${end} someone comments ${command('resume', stack)}${where}.`;
}

export interface ApproverList {
  approvers: string[];
  unreadTeams?: string[];
}

export function nameApprovers({ approvers, unreadTeams }: ApproverList): string {
  const names = (some: string[]) => few(some, 10, (name) => code(name));
  const unread = unreadTeams
    ? ` Lockstep may not see who is in ${names(unreadTeams)}, so no member counts. ${code('lockstep doctor')} says how to allow that.`
    : '';
  return `The ${approvers.length === 1 ? 'approver is' : 'approvers are'} ${names(approvers)}.${unread}`;
}
