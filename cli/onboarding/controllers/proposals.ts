import type { Freeze } from '../../../functions/config/freezes.ts';
import { stackEntry } from '../../../functions/config/stacks.ts';
import { describePlace } from '../../../functions/model/errors.ts';
import { groupBy, groupsOf } from '../../../functions/model/group-by.ts';
import { formatJson } from '../../../functions/model/json.ts';
import { idOf, isBuiltIn, nameOf } from '../../../functions/model/object.ts';
import { yamlText } from '../../yaml-text.ts';
import { fullName, guessCluster, isNamespaceName, uniqueNamer } from '../naming.ts';
import type { Findings, Proposal, Settings } from '../proposal.ts';
import { formOf, nameClusters } from './cluster-names.ts';
import type { Contents } from './contents.ts';
import { findDependencies, type Planned } from './dependencies.ts';
import type { Followed, Installation } from './follow.ts';
import { isReplaced } from './kinds.ts';
import { releasesFolder } from './unit.ts';

/** A root that did not render. */
interface Unread {
  path: string;
  unresolved: string[];
}

/** Gives the units' drafts their names, clusters and order. */
export function proposeForUnits(installations: Installation[], unread: Unread[], helmReleases?: boolean): Findings {
  const found = [...nameClusters(installations)].flatMap(([{ units }, home]) =>
    units.map((unit) => [unit, unit.cluster ?? home] as const),
  );
  // Two roots of one cluster can lead to the same unit.
  const clusters = new Map(
    groupsOf(found, ([unit, cluster]) => `${cluster} ${unit.id} ${formOf(unit)}`).map(([first]) => first),
  );
  const units = [...clusters.keys()];

  const isOnlyList = ({ objects, isWhole, unresolved }: Contents) =>
    isWhole &&
    unresolved.length === 0 &&
    objects.length > 0 &&
    objects.every(({ object }) => isReplaced(object, helmReleases));
  const unique = uniqueNamer();
  const stacks = nameStacks(
    unique,
    [...clusters].flatMap(([unit, cluster]) =>
      unit.drafts.flatMap((draft, at) => {
        const contents = unit.contents[at];
        return !contents || (isOnlyList(contents) && draft.unresolved.length === 0)
          ? []
          : { unit, cluster, draft, contents };
      }),
    ),
  );
  const dependencies = findDependencies(clusters, stacks);
  const withStack = new Set(stacks.map(({ unit }) => unit));
  const placeholders = unread.map(({ path, unresolved }) => {
    const name = unique(fullName(path));
    return {
      name,
      origin: `from ${path || '.'}`,
      path: unresolvedPath(name),
      ...guessCluster(path),
      settings: { unresolved },
      unit: { kind: 'unread folder' },
    };
  });
  return {
    units: [...units.filter(({ drafts }) => drafts.length > 0), ...placeholders.map(({ unit }) => unit)],
    proposals: [...stacks.map((stack) => toProposal(stack, dependencies.get(stack), helmReleases)), ...placeholders],
    leftOut: units
      .filter((unit) => !withStack.has(unit))
      .map(({ declaration, drafts }) => ({
        path: describePlace(declaration.placeOf()),
        reason:
          drafts.length > 0
            ? 'It only lists objects of Flux or Argo CD, which lockstep.yaml now replaces.'
            : 'The ApplicationSet generates nothing from the clusters and folders that init knows.',
      })),
    notes: [...new Set(units.flatMap(({ notes = [] }) => notes))],
    freezes: freezesOf(stacks),
    files: stacks.flatMap(({ name, draft: { values } }) =>
      values ? { file: `${releasesFolder}/${name}/values.yaml`, text: yamlText(values) } : [],
    ),
  };
}

/** A unit's own name, with only as much added as tells it from the others. */
function nameStacks(unique: (wanted: string) => string, stacks: Omit<Planned, 'name'>[]): Planned[] {
  const rivals = groupBy(stacks, ({ unit }) => unit.name);
  const namespaceOf = (unit: Followed) => unit.declaration.object.metadata.namespace;
  return stacks.map((stack) => {
    const { unit, cluster } = stack;
    const all = rivals.get(unit.name) ?? [];
    const near = all.filter((other) => other.cluster === cluster).map((other) => other.unit);
    const parts = [
      near.some((other) => other.kind === unit.kind && namespaceOf(other) !== namespaceOf(unit)) && namespaceOf(unit),
      unit.name,
      unit.kind === 'HelmRelease' && near.some(({ kind }) => kind !== unit.kind) && 'release',
      near.length < all.length && cluster,
    ];
    return { ...stack, name: unique(fullName(parts.filter(Boolean).join('-'))) };
  });
}

function toProposal(
  { name, unit, cluster, draft, contents }: Planned,
  order = { dependsOn: [] as string[], notes: [] as string[] },
  helmReleases?: boolean,
): Proposal {
  const { settings, unresolved } = withoutInvalid({
    ...draft.settings,
    omit: omitted(contents, helmReleases),
    dependsOn: order.dependsOn,
  });
  const all = [...new Set([...draft.unresolved, ...contents.unresolved, ...unresolved])];
  return {
    name,

    path: draft.values ? `${releasesFolder}/${name}` : (draft.path ?? unresolvedPath(name)),
    cluster,
    clusterReason: unit.cluster ? 'its destination' : "a guess, from the root's path",
    settings: { ...settings, unresolved: all },
    notes: [...draft.notes, ...order.notes],
    origin: `from ${describePlace(unit.declaration.placeOf())}`,
    unit,
  };
}

/** There is no such folder, so the stack still fails if someone only deletes its `unresolved` list. */
function unresolvedPath(name: string): string {
  return `unresolved/${name}`;
}

/** The objects that would keep the old controller at work. Lockstep neither applies nor deletes them. */
function omitted({ objects }: Contents, helmReleases?: boolean): string[] {
  return [
    ...groupBy(
      objects.map(({ object }) => object),
      ({ kind }) => kind,
    ),
  ].flatMap(([kind, alike]) => {
    const replaced = alike.filter((object) => isReplaced(object, helmReleases));
    const isWholeKind = replaced.length === alike.length && !isBuiltIn(idOf(alike[0]));
    return isWholeKind ? `${kind}/*` : replaced.map((object) => nameOf(idOf(object)));
  });
}

/** One setting that lockstep.yaml refuses would make the whole file unreadable. */
function withoutInvalid(given: Settings): { settings: Settings; unresolved: string[] } {
  const issues = stackEntry.partial().safeParse(given).error?.issues ?? [];
  const keys = new Set(issues.map(({ path }) => String(path[0])));
  if (given.namespace && !isNamespaceName(given.namespace)) keys.add('namespace');
  return {
    settings: Object.fromEntries(Object.entries(given).filter(([key]) => !keys.has(key))),
    unresolved: [...keys].map(
      (key) => `${key}: What init read for this key is not valid in a stack. Write it by hand.`,
    ),
  };
}

function freezesOf(stacks: Planned[]): Freeze[] {
  const held = stacks.flatMap(({ name, draft: { freezes = [] } }) => freezes.map((freeze) => ({ name, freeze })));
  return groupsOf(held, ({ freeze }) => formatJson(freeze)).map((alike) => ({
    stacks: alike.map(({ name }) => name),
    ...alike[0].freeze,
  }));
}
