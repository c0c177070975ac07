import { type Stack, stacksFileName } from '../config/stacks.ts';
import type { Problem } from '../model/errors.ts';
import type { Workspace } from './workspace.ts';

/** A deployment knows only the progress of its own stacks, so it would wait for any other for ever. */
export function errorsInDependsOn(workspace: Workspace, name: string): Problem[] {
  const stack = workspace.find(name);
  if (!stack || stack.apply === 'off') return [];
  return stack.dependsOn
    .filter((dependency) => !workspace.find(dependency))
    .map((dependency) => ({
      file: stacksFileName,
      message:
        `dependsOn: ${name} cannot wait for ${dependency}, which is on a cluster that this deployment does not serve. ` +
        `Remove it from dependsOn, and promote ${name} with apply: manual.`,
    }));
}

/** Warns of each stack that depends on one which is never applied, if either of the two is touched. */
export function warningsOfDependsOn(workspace: Workspace, touched: Stack[]): string[] {
  const names = new Set(touched.map(({ name }) => name));
  return workspace.stacks
    .filter(({ apply }) => apply !== 'off')
    .flatMap(({ name, dependsOn }) =>
      dependsOn
        .filter((each) => workspace.find(each)?.apply === 'off' && (names.has(name) || names.has(each)))
        .map((each) => `${name} depends on ${each}, which has apply: off. It is not applied until that changes.`),
    );
}
