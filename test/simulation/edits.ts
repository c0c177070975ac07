import type { Chance } from '../memory/chance.ts';
import { type Content, catalogue, containers, entryOf, filesOf, folders, mayReach, workloads } from './content.ts';

/** Changes the content, and says how. It gives nothing if it does not fit. `value` has never been used. */
type Edit = (content: Content, chance: Chance, value: string, now?: number) => string | undefined;

const stackNames = ['north', 'south', 'east', 'west', 'middle'];

export const freeName = (content: Content, chance: Chance) =>
  chance.pick(stackNames.filter((name) => !entryOf(content, name)));

/** Gives its name. Two stacks always stay. */
export function removeStack({ stacks }: Content, chance: Chance): string | undefined {
  if (stacks.length < 3) return undefined;
  const [{ name }] = stacks.splice(chance.between(0, stacks.length - 1), 1);
  for (const other of stacks) other.dependsOn = other.dependsOn.filter((each) => each !== name);
  return name;
}

function valueFor(name: string, chance: Chance, value: string): string {
  if (workloads.includes(name)) return value + chance.weighted({ '': 6, '-slow': 2, '-crash': 1 });
  return catalogue[name](value).kind === 'ConfigMap' && chance.happens(0.3) ? `${value}-forbidden` : value;
}

export const edits: Record<string, Edit> = {
  add({ stacks, objects }, chance, value) {
    const isDeclared = (name: string) => objects.some((object) => object.name === name);
    const name = chance.pick(Object.keys(catalogue).filter((each) => !isDeclared(each)));
    const folder = chance.pick(stacks)?.path;
    if (!name || !folder) return undefined;
    const names = containers[name] && !isDeclared(containers[name]) ? [containers[name], name] : [name];
    objects.push(...names.map((each) => ({ folder, name: each, value: valueFor(each, chance, value) })));
    return `adds ${names.join(' and ')} to ${folder}/ as ${objects.at(-1).value}`;
  },
  change({ objects }, chance, value) {
    const object = chance.pick(objects);
    if (!object) return undefined;
    object.value = valueFor(object.name, chance, value);
    return `sets ${object.folder}/${object.name} to ${object.value}`;
  },
  remove({ objects }, chance) {
    const [object] = objects.splice(chance.between(0, objects.length - 1), 1);
    return object && `removes ${object.folder}/${object.name}`;
  },
  move({ stacks, objects }, chance) {
    const object = chance.pick(objects);
    const isFree = (path: string) => !objects.some(({ folder, name }) => folder === path && name === object.name);
    const to = object && chance.pick(stacks.filter(({ path }) => isFree(path)))?.path;
    if (!to) return undefined;
    const from = object.folder;
    object.folder = to;
    return `moves ${object.name} from ${from}/ to ${to}/`;
  },
  addStack(content, chance) {
    const path = chance.pick(folders.filter((folder) => content.stacks.every((stack) => stack.path !== folder)));
    const name = freeName(content, chance);
    if (!path || !name) return undefined;
    const apply = chance.weighted({ auto: 2, manual: 1 }) as 'auto';
    content.stacks.push({ name, path, apply, dependsOn: [] });
    return `adds the ${apply} stack ${name} for ${path}/`;
  },
  removeStack(content, chance) {
    const name = removeStack(content, chance);
    return name && `removes the stack ${name}`;
  },
  renameStack(content, chance) {
    const [stack, name] = [chance.pick(content.stacks), freeName(content, chance)];
    if (!name) return undefined;
    const old = stack.name;
    stack.name = name;
    for (const other of content.stacks) other.dependsOn = other.dependsOn.map((each) => (each === old ? name : each));
    return `renames the stack ${old} to ${name}`;
  },
  switchMode({ stacks }, chance) {
    const stack = chance.pick(stacks);
    stack.apply = chance.weighted({ auto: 3, manual: 2, off: 1, [stack.apply]: 0 }) as 'auto';
    return `sets ${stack.name} to apply: ${stack.apply}`;
  },
  // A stack depends only on earlier ones, so there is no cycle.
  switchDependsOn({ stacks }, chance) {
    const index = chance.between(1, stacks.length - 1);
    const stack = stacks[index];
    stack.dependsOn = stack.dependsOn.length > 0 ? [] : [chance.pick(stacks.slice(0, index)).name];
    return `has ${stack.name} depend on [${stack.dependsOn}]`;
  },
  switchDashboard(content) {
    content.dashboard = !content.dashboard;
    return `sets dashboard: ${content.dashboard}`;
  },
  // An account is named after its stack's folder, so that the judge can tell whose read it is.
  switchDrift({ stacks }, chance) {
    const stack = chance.pick(stacks);
    stack.drift = stack.drift && chance.happens(0.3) ? undefined : 'correct';
    return `sets ${stack.name} to drift: ${stack.drift ?? 'report'}`;
  },
  switchAccount({ stacks }, chance, value) {
    const stack = chance.pick([...stacks, ...stacks.filter(({ serviceAccount }) => serviceAccount)]);
    stack.serviceAccount = stack.serviceAccount && chance.happens(0.3) ? undefined : `${stack.path}-${value}`;
    return `has ${stack.name} act as ${stack.serviceAccount ?? 'Lockstep itself'}`;
  },
  switchNamespaces(content, chance) {
    const { stacks, objects } = content;
    const stack = stacks.find(({ namespaces }) => namespaces) ?? chance.pick(stacks);
    stack.namespaces = stack.namespaces ? undefined : ['shop'];
    const isTidy = chance.happens(0.5);
    if (isTidy) content.objects = objects.filter(({ folder, name }) => folder !== stack.path || mayReach(stack, name));
    return `lets ${stack.name} reach ${stack.namespaces ?? 'every namespace'}${isTidy ? ' and declare no more' : ''}`;
  },
  switchPolicy(content) {
    content.hasPolicy = content.hasPolicy ? undefined : true;
    return `${content.hasPolicy ? 'adds' : 'removes'} the policy`;
  },
  breakFile(content, chance) {
    const path = chance.pick(Object.keys(filesOf(content)));
    content.broken.push(path);
    return `breaks ${path}`;
  },
  fixFiles: ({ broken }) => (broken.length > 0 ? `fixes ${broken.splice(0).join(' and ')}` : undefined),
};

/** The least change after which every stack can be applied. */
export function repair(content: Content): void {
  const { stacks, objects } = content;
  const isApplied = ({ folder }) => stacks.some(({ path }) => path === folder);
  const copiesOf = (name: string) => objects.filter((object) => object.name === name && isApplied(object));
  [content.broken, content.freezes] = [[], []];
  for (const stack of stacks) if (stack.apply === 'off') stack.apply = 'auto';
  for (const object of objects) object.value = object.value.replace(/-crash|-forbidden/, '-fixed');
  for (const name of Object.keys(catalogue))
    for (const copy of copiesOf(name).slice(1)) objects.splice(objects.indexOf(copy), 1);
  for (const [name, container] of Object.entries(containers)) {
    const [[needing], [needed]] = [copiesOf(name), copiesOf(container)];
    if (needing && needed) needed.folder = needing.folder;
    else if (needing) objects.push({ folder: needing.folder, name: container, value: 'repaired' });
  }
  for (const stack of stacks)
    if (objects.some(({ folder, name }) => folder === stack.path && !mayReach(stack, name)))
      stack.namespaces = undefined;
}
