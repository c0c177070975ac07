import { groupsOf } from '../../model/group-by.ts';
import { formatJson, type Json, listAt, objectAt, textAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { gained, listed, type Rule, sentenceAbout, textsAt } from './rule.ts';

/** One verb on one resource, or on a URL, which has no group. Without a name it covers every object. */
interface Permission {
  verb: string;
  group?: string;
  resource: string;
  name?: string;
}

export const widerRole: Rule = ({ before, after }) => {
  const held = listAt(before, 'rules');
  const added = listAt(after, 'rules')
    .flatMap(permissionsOf)
    .filter((permission) => !held.some((rule) => allows(rule, permission)));
  const byTarget = groupsOf(added, targetOf).map((all) => ({
    verbs: [...new Set(all.map(({ verb }) => (verb === '*' ? 'every verb' : verb)))].join(', '),
    target: targetOf(all[0]),
  }));
  const grants = groupsOf(byTarget, ({ verbs }) => verbs).map(
    (all) => `${all[0].verbs} on ${listed(all.map(({ target }) => target))}`,
  );
  const shown = grants.length > 3 ? [...grants.slice(0, 3), 'and more'] : grants;
  return grants.length > 0 ? [`It newly allows ${shown.join('; ')}.`] : [];
};

/** The cluster copies a ClusterRole's rules into each ClusterRole that selects it. */
export const aggregation: Rule = (versions) => {
  const selectorsOf = (role: KubeObject) =>
    listAt(role, 'aggregationRule', 'clusterRoleSelectors').map((selector) => formatJson(selector));
  const recipientsOf = (role: KubeObject) =>
    Object.entries(objectAt(role, 'metadata', 'labels') ?? {}).flatMap(
      ([label, value]) => (value === 'true' && /\/aggregate-to-(.+)/.exec(label)?.[1]) || [],
    );
  return [
    ...(gained(versions, selectorsOf).length > 0 ? ['It takes on the permissions of more ClusterRoles.'] : []),
    ...sentenceAbout(gained(versions, recipientsOf), (roles) => `Its permissions are added to ${roles}.`),
  ];
};

export const widerBinding: Rule = ({ before, after }) => {
  const roleOf = (binding?: KubeObject) =>
    `${textAt(binding, 'roleRef', 'kind')} ${textAt(binding, 'roleRef', 'name')}`;
  const subjects = gained({ before: roleOf(before) === roleOf(after) ? before : undefined, after }, subjectsOf);
  const where = after?.kind === 'ClusterRoleBinding' ? 'the whole cluster' : 'its namespace';
  return sentenceAbout(subjects, (names) => `It grants the ${roleOf(after)} to ${names}, in ${where}.`);
};

function subjectsOf(binding: KubeObject): string[] {
  return listAt(binding, 'subjects').map((subject) => {
    const [kind, name, namespace] = ['kind', 'name', 'namespace'].map((key) => textAt(subject, key));
    return `${kind} ${kind === 'ServiceAccount' ? `${namespace || binding.metadata.namespace}/${name}` : name}`;
  });
}

function permissionsOf(rule: Json): Permission[] {
  const names = textsAt(rule, 'resourceNames');
  const resources = textsAt(rule, 'apiGroups').flatMap((group) =>
    textsAt(rule, 'resources').flatMap((resource) =>
      (names.length > 0 ? names : [undefined]).map((name) => ({ group, resource, name })),
    ),
  );
  const targets = [...resources, ...textsAt(rule, 'nonResourceURLs').map((resource) => ({ resource }))];
  return targets.flatMap((target) => textsAt(rule, 'verbs').map((verb) => ({ ...target, verb })));
}

function allows(rule: Json, { verb, group, resource, name }: Permission): boolean {
  const has = (key: string, value: string) => textsAt(rule, key).some((each) => each === value || each === '*');
  // Only a URL can end in a wildcard. A resource such as `pods/*` grants nothing.
  const isPrefix = (url: string) => url.endsWith('*') && resource.startsWith(url.slice(0, -1));
  if (!has('verbs', verb)) return false;
  if (group === undefined) return has('nonResourceURLs', resource) || textsAt(rule, 'nonResourceURLs').some(isPrefix);
  const names = textsAt(rule, 'resourceNames');
  const coversName = names.length === 0 || (name !== undefined && names.includes(name));
  return has('apiGroups', group) && has('resources', resource) && coversName;
}

function targetOf({ group, resource, name }: Permission): string {
  const type = group && group !== '*' ? `${resource}.${group}` : resource;
  const what = type === '*' ? `every ${group === '' ? 'core resource' : group ? 'resource' : 'URL'}` : type;
  return name === undefined ? what : `${what} named ${name}`;
}
