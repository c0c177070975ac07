import type { Stack } from '../config/stacks.ts';
import { Inventory } from '../engine/inventory.ts';
import { findLabelled, type Labelled } from '../engine/rebuild.ts';
import { recordedSecretFields } from '../engine/secret-fields.ts';
import { Declarations } from '../engine/siblings.ts';
import { identify, isSameCluster } from '../kubernetes/identity.ts';
import { InputError } from '../model/errors.ts';
import { idOf, keyOf, typeOf } from '../model/object.ts';
import { Damaged } from '../store/codec.ts';
import type { StackState } from '../store/stack-state.ts';
import { matching } from './forget.ts';
import { type Person, whenClaimed } from './when-claimed.ts';
import type { Workspace } from './workspace.ts';

interface Rebuilding {
  /** Entries that match none of them stay as they are. */
  patterns: string[];
  dryRun: boolean;
  person: Person;
  /** Which owner id is meant, where the cluster holds several under the stack's name. */
  owner?: string;
}

type Rebuilt = Pick<StackState, 'owner' | 'repository' | 'cluster' | 'objects' | 'pending'>;

/** Makes a stack's state anew from the owner labels in its cluster, and binds it to that cluster. */
export async function rebuildState(
  workspace: Workspace,
  stack: Stack,
  options: Rebuilding,
): Promise<{ state: Rebuilt; warnings: string[] }> {
  const { store } = workspace;
  if (options.dryRun) {
    const state = await store.states.read(stack.name).catch((error) => {
      if (error instanceof Damaged) return undefined;
      throw error;
    });
    return recover(workspace, stack, state ?? { owner: '', objects: [], pending: [] }, options);
  }
  const replaceDamaged = async (empty: StackState) => (await recover(workspace, stack, empty, options)).state;
  return whenClaimed(store, stack.name, { ...options.person, replaceDamaged }, async (claim) => {
    const rebuilt = await recover(workspace, stack, claim.state, options);
    await claim.save(rebuilt.state);
    return rebuilt;
  });
}

async function recover(workspace: Workspace, stack: Stack, old: Rebuilt, { patterns, owner: asked }: Rebuilding) {
  const { manifests } = await workspace.render(stack);
  const namespaces = [
    stack.namespace,
    ...manifests.map(({ object }) => idOf(object).namespace),
    ...old.objects.map(({ namespace }) => namespace),
  ];
  const cluster = workspace.connect(stack);
  const searching = Promise.all([
    identify(cluster),
    findLabelled(cluster, stack.name, [...new Set(namespaces)].filter(Boolean)),
  ]);
  const [identity, { labelled, unsearched }] = await searching.finally(() => cluster.close());

  const declarations = new Declarations([{ ...stack, manifests, broken: false }]);
  const isDeclared = ({ live }: Labelled) => declarations.stackOf(idOf(live.object), '') !== undefined;
  const owner = asked ?? chooseOwner(stack, old.owner, labelled, isDeclared);
  const ours = labelled.filter((each) => each.owner.id === owner);
  if (asked && ours.length === 0) throw new InputError(`No object of the stack ${stack.name} has the owner ${asked}.`);

  // What was not looked at stays, unless it is of another cluster.
  const isSame = owner === old.owner && (!old.cluster || isSameCluster(old.cluster, identity));
  const replaced = new Set(
    matching(old.objects, patterns).filter((id) => !unsearched.includes(typeOf(id)) && !unsearched.includes(id.group)),
  );
  const inventory = new Inventory(
    isSame
      ? { objects: old.objects.filter((entry) => !replaced.has(entry)), pending: old.pending }
      : { objects: [], pending: [] },
    0,
  );
  const known = new Map(old.objects.map((entry) => [keyOf(entry), entry]));
  const secretFields = recordedSecretFields(old);
  for (const { live } of ours) {
    const id = idOf(live.object);
    const remarks = { generatedFrom: known.get(keyOf(id))?.generatedFrom, secretFields: secretFields.get(keyOf(id)) };
    if (matching([id], patterns).length > 0) inventory.record(live, remarks);
  }

  const repository = old.repository ?? ours[0]?.owner.repository;
  const warnings =
    unsearched.length > 0
      ? [
          `Lockstep could not search these kinds and API groups, so state may lack their objects: ${unsearched.join(', ')}.`,
        ]
      : [];
  return { state: { owner, repository, cluster: identity, ...inventory.snapshot() }, warnings };
}

/** Two repositories can both have a stack of this name. Ours is the one that owns what the folder declares. */
function chooseOwner(
  stack: Stack,
  known: string,
  labelled: Labelled[],
  isDeclared: (each: Labelled) => boolean,
): string {
  const idsOf = (objects: Labelled[]) => [...new Set(objects.map(({ owner }) => owner.id))];
  if (labelled.length === 0 || idsOf(labelled).includes(known)) return known;
  const [only, ...more] = idsOf(labelled.filter(isDeclared));
  if (only && more.length === 0) return only;
  throw new InputError(
    `Lockstep cannot tell which objects belong to ${stack.name}. Pass --owner with one of these values of the label lockstep.dev/owner: ${idsOf(labelled).join(', ')}.`,
  );
}
