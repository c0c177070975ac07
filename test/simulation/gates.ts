import type { Chance } from '../memory/chance.ts';
import { dashboardIn } from '../sandbox/team.ts';
import { type Content, contentAt, type Freeze } from './content.ts';
import { freeName, removeStack } from './edits.ts';
import { type Control, minute, type World } from './world.ts';

// What people do only in the histories that use a control.

/** Most histories use none. */
export function controlsOf(chance: Chance): Set<Control> {
  const all: Control[] = ['approvers', 'freezes', 'pauses', 'rollback', 'retired'];
  return new Set(chance.happens(0.3) ? all.filter(() => chance.happens(0.5)) : []);
}

/** What stalls a stack for other reasons is rarer in a history that uses a control. */
export const rareWeights = {
  edits: { switchMode: 0.5, switchNamespaces: 0.1, switchPolicy: 0.1, breakFile: 0.2, change: 14 },
  actions: { forcePush: 0.2, commandOnDashboard: 1, command: 3, pressButton: 4 },
};

/** They add to the usual weights. */
export const controlWeights: Record<Control, { edits?: Record<string, number>; actions?: Record<string, number> }> = {
  approvers: { edits: { renameStack: 1.5 }, actions: { review: 5, merge: 4, pressButton: 3 } },
  freezes: {
    edits: { addFreeze: 7, liftFreeze: 4, renameStack: 1.5 },
    actions: { override: 4, pauseOrResume: 1, push: 2 },
  },
  pauses: { edits: { renameStack: 4, move: 3 }, actions: { pauseOrResume: 6, push: 2 } },
  rollback: { edits: { switchOnFailure: 1, crash: 2 }, actions: { rollBack: 6, pauseOrResume: 1, push: 3 } },
  retired: { edits: { retireStack: 4, dropRetired: 1, addStack: 2 } },
};

/** `admin` is the approver, where there is one. */
export function somebody({ controls }: World, chance: Chance): string {
  return chance.weighted({ outsider: 1, writer: 9, admin: controls.has('approvers') ? 16 : 0 });
}

export const controlEdits = {
  addFreeze(content: Content, chance: Chance, value: string, now: number) {
    if (content.freezes.some(({ reason }) => reason === value)) return undefined;
    const from = now + chance.pick([0, 0, chance.between(0, 3 * minute)]);
    const lasts = chance.happens(0.3) ? 9 * 24 * 60 * minute : chance.between(minute, 15 * minute);
    const when = chance.happens(0.15)
      ? { cron: '*/10 * * * *', duration: '4m' }
      : { from: new Date(from).toISOString(), until: new Date(from + lasts).toISOString() };
    const stacks = chance.happens(0.6) ? [chance.pick(content.stacks).name] : undefined;
    const freeze: Freeze = { reason: value, stacks, ...when };
    content.freezes.push(freeze);
    return `adds the freeze ${JSON.stringify(freeze)}`;
  },
  liftFreeze({ freezes }: Content, chance: Chance) {
    const [freeze] = freezes.splice(chance.between(0, freezes.length - 1), 1);
    return freeze && `lifts the freeze ${freeze.reason}`;
  },
  switchOnFailure({ stacks }: Content, chance: Chance) {
    const stack = chance.pick(stacks);
    stack.onFailure = stack.onFailure ? undefined : 'rollback';
    return `gives ${stack.name} onFailure: ${stack.onFailure}`;
  },
  crash({ objects, stacks }: Content, chance: Chance, value: string) {
    const [name, folder] = [chance.pick(['web', 'api']), chance.pick(stacks).path];
    if (!objects.some((object) => object.name === name)) objects.push({ folder, name, value });
    const object = objects.find((each) => each.name === name);
    object.value = `${value}-crash`;
    return `sets ${object.folder}/${name} to ${object.value}`;
  },
  retireStack(content: Content, chance: Chance) {
    // A free name may be that of a stack which was removed or renamed earlier.
    const name = (chance.happens(0.8) && removeStack(content, chance)) || freeName(content, chance);
    if (name) content.retired.push(name);
    return name && `retires ${name}`;
  },
  dropRetired: ({ retired }: Content) =>
    retired.length > 0 ? `no longer lists ${retired.shift()} as retired` : undefined,
};

export const controlActions = {
  async review({ repo }: World, chance: Chance) {
    const pull = chance.pick(repo.pulls.filter(({ state }) => state === 'open'));
    const [state, as] = [chance.weighted({ APPROVED: 6, DISMISSED: 1 }), chance.weighted({ admin: 4, writer: 1 })];
    await pull?.review(state, { as });
    return pull && `The ${as}'s review of #${pull.number} is ${state}`;
  },
  override: (world: World, chance: Chance) => say(world, chance, `apply ${someStack(world, chance)} --override hotfix`),
  pauseOrResume(world: World, chance: Chance) {
    const until = chance.pick(['', ' --until 40s', ' --until 3m', ' --until 15m', ' --until 9d']);
    const stopped = [...world.namesIn('pauses'), ...world.namesIn('interventions')];
    const resume = stopped.length > 0 && chance.happens(0.55) && `resume ${chance.pick(stopped)}`;
    return say(world, chance, resume || `pause ${someStack(world, chance)}${until}`);
  },
  rollBack(world: World, chance: Chance) {
    const { repo } = world;
    const [stack, commit] = [someStack(world, chance), chance.pick(repo.history.ancestors(repo.tip()).slice(1))];
    return say(world, chance, `rollback ${chance.pick(['', '*', stack, stack, `${stack} ${commit ?? ''}`])}`.trim());
  },
};

function someStack({ repo }: World, chance: Chance): string {
  return chance.pick(contentAt(repo.history, repo.tip()).stacks).name;
}

/** On one of the last merges, or on the dashboard. */
async function say(world: World, chance: Chance, command: string): Promise<string | undefined> {
  const { repo } = world;
  const [merged, dashboard] = [repo.pulls.filter(({ merged }) => merged), dashboardIn(repo)];
  const latest = merged.sort((a, b) => a.merged.at.localeCompare(b.merged.at)).slice(-2);
  const place = chance.pick([...latest, ...(dashboard ? [repo.issue(dashboard.number)] : [])]) ?? repo.pulls.at(-1);
  const as = somebody(world, chance);
  await place?.say(`/lockstep ${command}`, { as });
  return place && `The ${as} comments "/lockstep ${command}" on #${place.number}`;
}
