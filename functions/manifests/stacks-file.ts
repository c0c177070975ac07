import type { Freeze } from '../config/freezes.ts';
import type { Policy } from '../config/policies.ts';
import { type Stack, stackEntry, stackName, stacksFile, stacksFileName } from '../config/stacks.ts';
import type { Checkout } from '../model/checkout.ts';
import { describeProblem, InputError, type Problem } from '../model/errors.ts';
import { type JsonObject, listAt, objectAt, type Path, textAt } from '../model/json.ts';
import { limits } from './limits.ts';
import { retiredStacks, withFreezes } from './stack-controls.ts';
import { type Declared, resolveDependencies } from './stack-dependencies.ts';
import { checkHealthRules } from './stack-health.ts';
import { settleHelm } from './stack-helm.ts';
import { settleIdentity } from './stack-identity.ts';
import { settleKustomize } from './stack-kustomize.ts';
import { fillIn, matchFolders } from './stack-patterns.ts';
import { notePlaces } from './stack-places.ts';
import { checkPolicies, withPolicies } from './stack-policies.ts';
import { pathFrom, Tree } from './tree.ts';
import { type Document, readDocuments } from './yaml/documents.ts';
import { valuesDialect } from './yaml/scalars.ts';
import { checkSettings, readSettings } from './yaml-file.ts';

export interface StacksFile {
  stacks: Stack[];
  /** As they are written, where one can stand for many stacks. */
  entries: Stack[];
  /** Also those that cover no stack yet. */
  policies: Policy[];
  freezes: Freeze[];
  dashboard?: boolean;
}

export const emptyStacksFile: StacksFile = { stacks: [], entries: [], policies: [], freezes: [] };

/** The stacks that lockstep.yaml declares, with patterns expanded. Undefined if there is no such file. */
export async function readStacks(checkout: Checkout): Promise<Stack[] | undefined> {
  return (await readStacksFile(checkout))?.stacks;
}

export async function readStacksFile(checkout: Checkout): Promise<StacksFile | undefined> {
  const tree = new Tree(checkout);
  const bytes = await readBytes(tree);
  if (!bytes) return undefined;
  const { value, placeOf } = readSettings(bytes, stacksFileName);
  const checked = checkSettings({ value, placeOf }, stacksFile);
  const problems = 'problems' in checked ? checked.problems : [];
  problems.push(...(await checkHealthRules({ value, placeOf })), ...(await checkPolicies({ value, placeOf })));

  // No schema says which of a chart's or a patch's values are numbers, and a null there removes a field.
  const hasValues = listAt(value, 'stacks').some(
    (entry) => objectAt(entry, 'helm', 'values') || objectAt(entry, 'kustomize'),
  );
  const typed = hasValues ? readDocuments(bytes, stacksFileName, valuesDialect) : undefined;
  problems.push(...(typed?.errors ?? []));

  const declared: Declared[] = [];
  for (const [index, entry] of listAt(value, 'stacks').entries()) {
    const within = (path: Path = []) => placeOf(['stacks', index, ...path]);
    const typedEntry = objectAt(typed?.documents[0]?.value, 'stacks', index);
    declared.push(...(await expand(tree, { value: entry, placeOf: within }, typedEntry, problems)));
    if (declared.length > limits.stacks) {
      throw new InputError({ message: `This makes more than ${limits.stacks} stacks. Declare fewer.`, ...within() });
    }
  }
  const retired = retiredStacks({ value, placeOf }, declared, problems);
  const all = [...problems, ...findDuplicates(declared), ...resolveDependencies(declared)];
  if (all.length === 0 && 'data' in checked) {
    const { policies = [], freezes = [], dashboard } = checked.data;
    const stacks = [...declared.map(({ stack }) => withSharedHealth(stack, checked.data)), ...retired].map((stack) =>
      withFreezes(withPolicies(stack, policies), freezes),
    );
    return { stacks, entries: checked.data.stacks, policies, freezes, dashboard };
  }
  const distinct = new Map(all.map((problem) => [describeProblem(problem), problem]));
  throw new InputError([...distinct.values()].sort((a, b) => (a.line ?? 0) - (b.line ?? 0)));
}

/** The stack's own rules come first, and so they win. */
function withSharedHealth(stack: Stack, { health, healthScripts }: Pick<Stack, 'health' | 'healthScripts'>): Stack {
  return {
    ...(healthScripts && { healthScripts }),
    ...stack,
    ...(health && { health: [...(stack.health ?? []), ...health] }),
  };
}

async function readBytes(tree: Tree): Promise<Uint8Array | undefined> {
  const found = await tree.follow(stacksFileName);
  if (found.type === 'file') return tree.read(found.path);
  if (found.type === 'refused') throw new InputError(found.problem);
  const file = [...(await tree.children('')).keys()].find((name) => /^lockstep\.ya?ml$/i.test(name));
  if (file === undefined) return undefined;
  const message =
    file === stacksFileName
      ? 'This is not a file, nor a link to one. Replace it.'
      : `Lockstep reads only ${stacksFileName}. Rename this file.`;
  throw new InputError({ file, message });
}

async function expand(
  tree: Tree,
  { value, placeOf }: Document,
  typed: JsonObject | undefined,
  problems: Problem[],
): Promise<Declared[]> {
  const complain = (key: string, cause: string) => problems.push({ message: `${key}: ${cause}`, ...placeOf([key]) });
  // An entry with a mistake still declares its name, so that what depends on it is not blamed as well.
  const sound = stackEntry.safeParse(value).data;
  const entry =
    sound ??
    stackEntry.safeParse({ name: textAt(value, 'name'), path: textAt(value, 'path') ?? '', cluster: '-' }).data;
  if (!entry) return [];

  const pattern = pathFrom('', entry.path.replaceAll('\\', '/'));
  if (pattern === undefined) complain('path', 'write a relative path that stays inside the repository.');
  if (pattern?.includes('**')) complain('path', '** is not supported. Write one * for each level of folders.');
  const stars = entry.path.split('*').length - 1;
  for (const key of ['name', 'namespace', 'cluster', 'dependsOn', 'serviceAccount', 'namespaces'] as const) {
    const unfilled = /\{\d+\}/.exec(fillIn(String(entry[key]), Array(stars).fill('')));
    if (unfilled) complain(key, `${unfilled[0]} stands for a * in path, which has ${stars}. They count from {1}.`);
  }

  return (await matchFolders(tree, pattern ?? '')).map(({ path, parts }) => {
    const fill = (text: string) => fillIn(text, parts);
    const { name, namespace, cluster, dependsOn, substitute, substituteFrom } = entry;
    const stack = {
      ...entry,
      path,
      name: fill(name),
      namespace: fill(namespace),
      cluster: fill(cluster),
      dependsOn: dependsOn.map(fill),
      ...settleIdentity(entry, fill, complain),
      ...(substitute && {
        substitute: Object.fromEntries(Object.entries(substitute).map(([key, text]) => [key, fill(text)])),
      }),
      ...(substituteFrom && { substituteFrom: substituteFrom.map(fill) }),
      ...(entry.helm && { helm: settleHelm(entry.helm, objectAt(typed, 'helm', 'values'), fill) }),
      ...(entry.kustomize && { kustomize: settleKustomize(entry.kustomize, typed?.kustomize, fill) }),
      ...(entry.omit && { omit: entry.omit.map(fill) }),
      ...(entry.unresolved && { unresolved: entry.unresolved.map(fill) }),
    };
    notePlaces(stack, placeOf);
    const flaw = stackName.safeParse(stack.name).error?.issues[0];
    if (flaw && !/\{\d+\}/.test(stack.name))
      complain('name', `the folder ${path} makes it "${stack.name}", but ${flaw.message}.`);
    if (!/^[a-z\d]([a-z\d-]{0,61}[a-z\d])?$|\{\d+\}/.test(stack.namespace)) {
      complain('namespace', `"${stack.namespace}" cannot name one. Use up to 63 lower-case letters, digits and "-".`);
    }
    return { stack, placeOf };
  });
}

function findDuplicates(declared: Declared[]): Problem[] {
  const first = new Map<string, Declared>();
  return declared.flatMap((entry) => {
    // Two names that differ only in case would share their state on some disks.
    const key = entry.stack.name.toLowerCase();
    const earlier = first.get(key) ?? entry;
    first.set(key, earlier);
    if (earlier === entry) return [];
    const advice =
      earlier.placeOf === entry.placeOf
        ? 'Put {1}, {2} and so on in the name, one for each * in path.'
        : `Rename this one, or the one on line ${earlier.placeOf(['name']).line}.`;
    return [{ message: `name: two stacks are named "${entry.stack.name}". ${advice}`, ...entry.placeOf(['name']) }];
  });
}
