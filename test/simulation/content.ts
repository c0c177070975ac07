import type { Files, History } from '../memory/forge/history.ts';
import type { Loose } from '../sandbox/api.ts';
import { configMap, deployment, job, namespaceNamed, secret, widget, widgetDefinition } from '../sandbox/manifests.ts';

// What the simulated repository can hold. Each object has a name of its own, and one value that says which edit it is.

/** Its length is a multiple of three, so every secret value also starts alike in base64. */
export const plantedSecret = 'planted-secret-';
export const folders = ['a', 'b', 'c', 'kustomized'];

const annotated = (annotations: object) => ({ annotations });
const replaceable = annotated({ 'lockstep.dev/replace': 'allow' });
const prunable = { 'lockstep.dev/prune': 'allow' };

export const catalogue: Record<string, (value: string) => Loose> = {
  alpha: (value) => configMap('alpha', { value }),
  beta: (value) => configMap('beta', { value }),
  gamma: (value) => configMap('gamma', { value }),
  kept: (value) => configMap('kept', { value }, annotated({ 'lockstep.dev/prune': 'keep' })),
  frozen: (value) => ({ ...configMap('frozen', { value }, replaceable), immutable: true }),
  login: (value) => secret('login', { value: plantedSecret + value }),
  web: (value) => deployment('web', { image: value }),
  api: (value) => deployment('api', { image: value }),
  seeder: (value) => job('seeder', { image: value, metadata: replaceable }),
  migrate: (value) => job('migrate', { image: value, metadata: annotated({ 'argocd.argoproj.io/hook': 'PreSync' }) }),
  team: (value) => namespaceNamed('team', annotated({ ...prunable, value })),
  member: (value) => configMap('member', { value }, { namespace: 'team' }),
  'widgets.example.com': (value) => widgetDefinition('example.com', { metadata: annotated({ ...prunable, value }) }),
  gadget: (value) => widget('example.com', { value }, { metadata: { name: 'gadget' } }),
};

export const hook = 'migrate';
export const workloads = ['web', 'api', 'seeder', hook];
/** The Namespace or CRD that an object needs, and that takes it along. */
export const containers = { member: 'team', gadget: 'widgets.example.com' };

const policy = {
  name: 'not-forbidden',
  objects: 'ConfigMap/*',
  expression: "!object.data.value.endsWith('-forbidden')",
};
export const isForbidden = (value: string) => value.endsWith('-forbidden');

/** A stack with `namespaces` lists only `shop`. */
export function mayReach({ namespaces }: Entry, object: string): boolean {
  return !namespaces || !['team', 'member', 'widgets.example.com'].includes(object);
}

/** Of a manifest or of a live object. */
export function valueIn({ kind, metadata, data, stringData, spec }: Loose): string | undefined {
  if (kind === 'Secret')
    return (stringData?.value ?? Buffer.from(data.value, 'base64').toString()).slice(plantedSecret.length);
  return data?.value ?? spec?.value ?? spec?.template?.spec.containers[0].image ?? metadata.annotations?.value;
}

export interface Entry {
  name: string;
  path: string;
  apply: 'auto' | 'manual' | 'off';
  dependsOn: string[];
  drift?: 'correct';
  serviceAccount?: string;
  namespaces?: string[];
  onFailure?: 'rollback';
}

/** `reason` is its own. */
export interface Freeze {
  reason: string;
  stacks?: string[];
  from?: string;
  until?: string;
  cron?: string;
}

/** One commit. A file holds one object, and is named after it. */
export interface Content {
  stacks: Entry[];
  objects: { folder: string; name: string; value: string }[];
  /** The files that do not parse. */
  broken: string[];
  freezes: Freeze[];
  retired: string[];
  dashboard?: boolean;
  hasPolicy?: true;
}

export const emptyContent = (): Content => ({ stacks: [], objects: [], broken: [], freezes: [], retired: [] });

const stacksFile = 'lockstep.yaml';
const brokenSuffix = '\n[';

/** JSON is YAML too, and the judge reads it without Lockstep's parser. */
export function filesOf(content: Content): Record<string, string> {
  const { stacks, objects, broken, dashboard, hasPolicy, freezes, retired } = content;
  const settings = { cluster: 'staging', namespace: 'shop', allowEmpty: true, healthTimeout: 15 };
  const resources = objects.filter(({ folder }) => folder === 'kustomized').map(({ name }) => `${name}.yaml`);
  const unlessEmpty = (list: object[]) => (list.length > 0 ? list : undefined);
  const keys = {
    dashboard,
    stacks: stacks.map((entry) => ({ ...entry, ...settings })),
    policies: hasPolicy && [policy],
    freezes: unlessEmpty(freezes),
    retired: unlessEmpty(retired.map((name) => ({ name, cluster: 'staging', namespace: 'shop' }))),
  };
  const documents = [
    [stacksFile, keys],
    ...objects.map(({ folder, name, value }) => [`${folder}/${name}.yaml`, catalogue[name](value)]),
    ...(resources.length > 0 ? [['kustomized/kustomization.yaml', { resources: resources.sort() }]] : []),
  ];
  return Object.fromEntries(
    documents.map(([path, document]) => [path, JSON.stringify(document) + (broken.includes(path) ? brokenSuffix : '')]),
  );
}

export function contentAt(history: History, commit: string): Content {
  const content: Content = emptyContent();
  for (const [path, text] of Object.entries(history.filesAt(commit))) {
    const document = JSON.parse(text.replace(brokenSuffix, ''));
    if (text.endsWith(brokenSuffix)) content.broken.push(path);
    if (path === stacksFile)
      Object.assign(content, document, {
        hasPolicy: document.policies && true,
        retired: document.retired?.map(({ name }) => name) ?? [],
      });
    else if (document.kind)
      content.objects.push({ folder: path.split('/')[0], name: document.metadata.name, value: valueIn(document) });
  }
  return content;
}

export function changedFiles(before: Record<string, string>, after: Record<string, string>): Files {
  const paths = new Set([...Object.keys(before), ...Object.keys(after)]);
  return Object.fromEntries(
    [...paths].flatMap((path) => (before[path] === after[path] ? [] : [[path, after[path] ?? null]])),
  );
}

export function isValid({ broken }: Content): boolean {
  return !broken.includes(stacksFile);
}

/** A retired stack is one whose folder is empty. */
export function entriesOf({ stacks, retired }: Content): Entry[] {
  return [
    ...stacks,
    ...retired.map((name): Entry => ({ name, path: `retired ${name}`, apply: 'auto', dependsOn: [] })),
  ];
}

export function entryOf(content: Content, stack: string): Entry | undefined {
  return entriesOf(content).find(({ name }) => name === stack);
}

/** The values of the objects that a stack declares, by name. Undefined if there is no such stack. */
export function declaredBy(content: Content, stack: string): Record<string, string> | undefined {
  const path = entryOf(content, stack)?.path;
  const own = content.objects.filter(({ folder }) => folder === path);
  return path && Object.fromEntries(own.map(({ name, value }) => [name, value]).sort());
}

export function stacksDeclaring({ stacks, objects }: Content, object: string): string[] {
  const declares = ({ path }: Entry) => objects.some(({ folder, name }) => folder === path && name === object);
  return stacks.filter(declares).map(({ name }) => name);
}
