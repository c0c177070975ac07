import { type Stack, stackName, stack as stackSchema } from '../config/stacks.ts';
import { suggest } from '../manifests/suggest.ts';
import { InputError } from '../model/errors.ts';
import { matchesWildcard } from '../model/field-pattern.ts';
import type { StackPlan } from '../model/plan.ts';
import { warnOfRetired } from './retired.ts';
import type { Workspace } from './workspace.ts';

/** Stands for whichever context the kubeconfig makes current. */
export const currentContext = 'current-context';

export interface Choice {
  /** A name or a pattern. */
  stack?: string;
  context?: string;
  allowEmpty?: boolean;
}

/** All stacks of a folder, with the flags applied, and those that were asked for. */
export function chooseStacks(declared: Stack[], choice: Choice): { stacks: Stack[]; chosen: Stack[] } {
  const stacks = declared.map((stack) => ({
    ...stack,
    cluster: choice.context ?? stack.cluster,
    allowEmpty: choice.allowEmpty || stack.allowEmpty,
  }));
  const names = new Set(
    chooseNames(
      stacks.map(({ name }) => name),
      choice.stack,
      'lockstep.yaml declares',
    ),
  );
  return { stacks, chosen: stacks.filter(({ name }) => names.has(name)) };
}

export function chooseNames(names: string[], pattern: string | undefined, source: string): string[] {
  const chosen = names.filter((name) => matchesWildcard(pattern ?? '*', name));
  if (pattern === undefined || chosen.length > 0) return chosen;
  const near = suggest(pattern, names);
  const hint = near ? `Did you mean ${near}?` : `There are: ${names.slice(0, 20).join(', ') || 'none'}.`;
  throw new InputError(`${source} no stack that matches ${pattern}. ${hint}`);
}

/** A folder without lockstep.yaml. */
export function soleStack(path: string, cluster = currentContext, name = 'default'): Stack {
  const flaw = stackName.safeParse(name).error?.issues[0];
  if (flaw) throw new InputError(`--stack ${name}: ${flaw.message}.`);
  return stackSchema.parse({ name, path, cluster });
}

/** Only a run over all stacks can tell whose objects nobody declares any more. */
export async function retirementWarnings(workspace: Workspace, plans: StackPlan[]): Promise<string[]> {
  if (plans.length < workspace.stacks.length || plans.some(({ errors }) => errors.length > 0)) return [];
  const retired = (await workspace.store.states.names()).filter((name) => !workspace.find(name));
  return warnOfRetired(workspace.store, retired, plans);
}
