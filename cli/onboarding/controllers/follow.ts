import { isDeepStrictEqual } from 'node:util';
import { limits } from '../../../functions/manifests/limits.ts';
import { describePlace, InputError } from '../../../functions/model/errors.ts';
import { formatJson } from '../../../functions/model/json.ts';
import type { KubeObject } from '../../../functions/model/object.ts';
import { remember } from '../../../functions/model/remember.ts';
import { ClusterObjects } from './cluster-objects.ts';
import { type Child, type Contents, contentsOf } from './contents.ts';
import type { Lookups, Reader } from './reader.ts';
import type { Unit } from './unit.ts';

/** A unit, with what following it has shown. */
export interface Followed extends Unit {
  declaration: Child;
  parent?: Followed;
  /** One for each of its drafts. */
  contents: Contents[];
}

/** All that is deployed from one folder that was applied by hand. */
export interface Installation {
  root: string;
  units: Followed[];
  objects: ClusterObjects[];
}

export interface Following extends Omit<Lookups, 'objects'> {
  readers: Record<string, Reader>;
  helmReleases?: boolean;
}

interface Pending {
  child: Child;
  parent?: Followed;
}

/** A root that deploys itself runs with its own patches and variables, which can take a few rounds to settle. */
const mostRounds = 4;

export async function followRoot(root: string, contents: Contents, following: Following): Promise<Installation> {
  let { children } = contents;
  for (let round = 1; ; round++) {
    const { installation, redeclared } = await followOnce(root, { ...contents, children }, following);
    const settled = children.map((child) => redeclared.get(child) ?? child);
    if (round === mostRounds || settled.every((child, at) => isSame(child, children[at]))) return installation;
    children = settled;
  }
}

async function followOnce(root: string, { objects: own, children: roots }: Contents, following: Following) {
  const { readers, repository, helmReleases } = following;
  const clusters = new Map<string | undefined, ClusterObjects>();
  const objectsOn = (cluster?: string) => remember(clusters, cluster, () => new ClusterObjects(repository, root));
  objectsOn().add(own);
  const units: Followed[] = [];
  const redeclared = new Map<Child, Child>();
  const seen = new Map<string, Child[]>();
  let pending: Pending[] = [];

  function enqueue(child: Child, parent?: Followed): void {
    const namesake = parent && roots.find((each) => keyOf(each.object) === keyOf(child.object));
    if (namesake) return void redeclared.set(namesake, child);
    const earlier = remember(seen, `${parent?.cluster} ${keyOf(child.object)}`, () => []);
    if (earlier.some((each) => isSame(each, child))) return;
    const doubts = earlier
      .slice(0, 1)
      .map(
        (first) =>
          `${describePlace(first.placeOf())} declares another ${child.object.kind} of this name. Keep one, or give each its cluster.`,
      );
    earlier.push(child);
    pending.push({ child: { ...child, doubts: [...child.doubts, ...doubts] }, parent });
  }

  async function follow({ child, parent }: Pending): Promise<Followed[]> {
    const read = await readers[child.object.kind]?.read(child, { ...following, objects: objectsOn(parent?.cluster) });
    return Promise.all(
      (read ?? []).map(async (unit) => {
        const drafts = unit.drafts.map((draft) => ({ ...draft, unresolved: [...child.doubts, ...draft.unresolved] }));
        const contents = await Promise.all(drafts.map((draft) => contentsOf(unit, draft, following, helmReleases)));
        return { ...unit, drafts, contents, cluster: unit.cluster ?? parent?.cluster, declaration: child, parent };
      }),
    );
  }

  /** Another unit may yet render what this one refers to, so units with the fewest missing references go first. */
  function lacks({ child: { object }, parent }: Pending): number {
    const references = readers[object.kind]?.references?.(object);
    return references?.filter((each) => !objectsOn(parent?.cluster).rendered(each)).length ?? Infinity;
  }

  for (const child of roots) enqueue(child);
  while (pending.length > 0) {
    const lacking = pending.map(lacks);
    const least = Math.min(...lacking);
    const ready = pending.filter((_, at) => lacking[at] === least);
    pending = pending.filter((_, at) => lacking[at] !== least);
    for (const unit of (await Promise.all(ready.map(follow))).flat()) {
      units.push(unit);
      for (const { objects, children } of unit.contents) {
        objectsOn(unit.cluster).add(objects);
        for (const child of children) enqueue(child, unit);
      }
    }
    if (units.length > limits.stacks) {
      throw new InputError({
        file: root,
        message: `This leads to more than ${limits.stacks} stacks. Choose a part with --root.`,
      });
    }
  }
  return { installation: { root, units, objects: [...clusters.values()] }, redeclared };
}

/** An Application often names no namespace, so its namespace is no part of the key. */
function keyOf({ kind, metadata }: KubeObject): string {
  return formatJson([kind, metadata.name, kind.startsWith('Application') ? '' : (metadata.namespace ?? 'flux-system')]);
}

function isSame(one: Child, other?: Child): boolean {
  return isDeepStrictEqual(one.object.spec, other?.object.spec);
}
