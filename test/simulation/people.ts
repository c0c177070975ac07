import type { Chance } from '../memory/chance.ts';
import type { PullRequest } from '../memory/forge/pull-request.ts';
import type { Loose } from '../sandbox/api.ts';
import { dashboardIn } from '../sandbox/team.ts';
import { type Content, catalogue, changedFiles, contentAt, emptyContent, filesOf, valueIn } from './content.ts';
import { edits, repair } from './edits.ts';
import { controlActions, controlEdits, controlWeights, rareWeights, somebody } from './gates.ts';
import { stackOf } from './judge/evidence.ts';
import type { World } from './world.ts';

const editWeights = {
  add: 6,
  change: 8,
  remove: 4,
  move: 6,
  addStack: 1,
  removeStack: 0.5,
  renameStack: 0.7,
  switchDrift: 1,
  switchMode: 1.5,
  switchDependsOn: 1,
  switchDashboard: 0.4,
  switchAccount: 1.5,
  switchNamespaces: 0.6,
  switchPolicy: 0.6,
  breakFile: 0.7,
  fixFiles: 6,
};

const actionWeights = {
  open: 7,
  pushToPull: 2,
  merge: 8,
  close: 0.5,
  push: 3,
  revert: 1.5,
  forcePush: 0.7,
  command: 6,
  commandOnDashboard: 3,
  closeDashboard: 0.2,
  pressButton: 2,
  rerun: 0.5,
  byHand: 1.5,
  askForCorrection: 4,
};

const allEdits: typeof edits = { ...edits, ...controlEdits };

/** Does one thing, and says what. It gives nothing if there is nothing of the kind to do. */
type Action = (world: World, chance: Chance, value: string) => Promise<string | undefined>;

/** Has somebody do something. `value` has never been used. */
export async function act(world: World, chance: Chance, value: string): Promise<string> {
  for (;;) {
    const done = await actions[chance.weighted(weightsIn(world, 'actions'))](world, chance, value);
    if (done) return done;
  }
}

function weightsIn({ controls }: World, kind: 'edits' | 'actions'): Record<string, number> {
  const weights = {
    ...{ edits: editWeights, actions: actionWeights }[kind],
    ...(controls.size > 0 && rareWeights[kind]),
  };
  for (const control of controls)
    for (const [name, weight] of Object.entries(controlWeights[control][kind] ?? {}))
      weights[name] = (weights[name] ?? 0) + weight;
  return weights;
}

export function firstContent(chance: Chance, controls: World['controls']): Content {
  const content: Content = { ...emptyContent(), dashboard: chance.happens(0.4) };
  for (const edit of ['addStack', 'addStack', 'add', 'add', 'add', 'add']) edits[edit](content, chance, 'v0');
  for (const edit of ['switchAccount', 'switchPolicy', 'switchDrift'])
    if (chance.happens(0.7)) edits[edit](content, chance, 'v0');
  if (controls.has('retired')) for (const edit of ['addStack', 'add', 'add']) edits[edit](content, chance, 'v0');
  if (controls.size === 0) return content;
  repair(content);
  for (const stack of content.stacks) {
    if (chance.happens(0.7)) stack.apply = 'auto';
    if (controls.has('rollback') && chance.happens(0.6)) stack.onFailure = 'rollback';
  }
  if (chance.happens(0.8)) content.hasPolicy = undefined;
  return content;
}

/** Pushes whatever lets every stack be applied. */
export async function pushRepair({ repo }: World): Promise<void> {
  const content = contentAt(repo.history, repo.tip());
  repair(content);
  const files = changedFiles(repo.history.filesAt(repo.tip()), filesOf(content));
  if (Object.keys(files).length > 0) await repo.push(files);
}

function edited(world: World, commit: string, chance: Chance, value: string) {
  const { repo, clock } = world;
  const content = contentAt(repo.history, commit);
  const done: string[] = [];
  while (done.length === 0 || chance.happens(0.3)) {
    const what = allEdits[chance.weighted(weightsIn(world, 'edits'))](content, chance, value, clock.now());
    if (what) done.push(what);
  }
  return { files: changedFiles(repo.history.filesAt(commit), filesOf(content)), what: done.join(', ') };
}

const short = (commit: string) => commit.slice(0, 7);
const pullsThatAre = ({ repo }: World, state: PullRequest['state']) =>
  repo.pulls.filter((pull) => pull.state === state);

const actions: Record<string, Action> = {
  ...controlActions,
  async open(world, chance, value) {
    if (pullsThatAre(world, 'open').length >= 3) return undefined;
    const { files, what } = edited(world, world.repo.tip(), chance, value);
    const { number, fromFork } = await world.repo.openPullRequest(files, { fork: chance.happens(0.05) });
    return `#${number} is opened${fromFork ? ' from a fork' : ''}. It ${what}`;
  },
  async pushToPull(world, chance, value) {
    const pull = chance.pick(pullsThatAre(world, 'open'));
    if (!pull) return undefined;
    const { files, what } = edited(world, pull.head, chance, value);
    await pull.push(files);
    return `#${pull.number} gets a commit that ${what}`;
  },
  async merge(world, chance) {
    const pull = chance.pick(pullsThatAre(world, 'open'));
    if (!pull) return undefined;
    try {
      if (chance.happens(0.1)) await pull.enqueueForMerge();
      const isGuarded = world.controls.has('approvers');
      const as = isGuarded && chance.happens(0.55) ? 'admin' : 'writer';
      if (isGuarded && chance.happens(0.2)) pull.enableAutoMerge();
      const how = pull.autoMergeAt ? ' with auto-merge' : '';
      return `#${pull.number} is merged by the ${as}${how} as ${short(await pull.merge('squash', { as }))}`;
    } catch {
      await pull.close();
      return `#${pull.number} has a conflict, and is closed`;
    }
  },
  async close(world, chance) {
    const pull = chance.pick(pullsThatAre(world, 'open'));
    await pull?.close();
    return pull && `#${pull.number} is closed`;
  },
  async push(world, chance, value) {
    const { files, what } = edited(world, world.repo.tip(), chance, value);
    return `${short(await world.repo.push(files))} is pushed. It ${what}`;
  },
  async revert({ repo }) {
    const [tip, parent] = repo.history.ancestors(repo.tip());
    if (!parent) return undefined;
    const { number } = await repo.openPullRequest(
      changedFiles(repo.history.filesAt(tip), repo.history.filesAt(parent)),
    );
    return `#${number} is opened. It reverts ${short(tip)}`;
  },
  async forcePush(world, chance, value) {
    const { repo } = world;
    const [, parent] = repo.history.ancestors(repo.tip());
    if (!parent) return undefined;
    if (chance.happens(0.3)) return `The branch is reset to ${short(await repo.forcePush(parent))}`;
    const { files, what } = edited(world, parent, chance, value);
    return `${short(await repo.push(files, { force: true }))} replaces the tip. It ${what}`;
  },
  async command(world, chance) {
    const verb = chance.weighted({ apply: 8, pause: 1.5, resume: 3, plan: 1, help: 0.2, destroy: 0.2 });
    const pull = chance.pick((verb === 'apply' ? pullsThatAre(world, 'merged') : world.repo.pulls).slice(-4));
    if (!pull) return undefined;
    const { stacks } = contentAt(world.repo.history, world.repo.tip());
    const text = `/lockstep ${verb} ${chance.pick(['', '*', chance.pick(stacks).name])}`.trim();
    const as = somebody(world, chance);
    await pull.say(text, { as });
    return `The ${as} comments "${text}" on #${pull.number}`;
  },
  async commandOnDashboard(world, chance) {
    const { repo } = world;
    const issue = dashboardIn(repo);
    if (!issue) return undefined;
    const offered = [...issue.body.matchAll(/`(\/lockstep (apply|resume) \w+)`/g)].map(([, command]) => command);
    const { name } = chance.pick(contentAt(repo.history, repo.tip()).stacks);
    const text = chance.pick([
      ...offered,
      ...offered,
      '/lockstep apply *',
      '/lockstep apply',
      `/lockstep pause ${name}`,
    ]);
    const as = somebody(world, chance);
    await repo.issue(issue.number).say(text, { as });
    return `The ${as} comments "${text}" on the dashboard, #${issue.number}`;
  },
  async askForCorrection(world, chance, value) {
    const { repo, cluster } = world;
    const issue = repo.issues().findLast(({ body }) => body.startsWith('<!-- lockstep:drift'));
    const place = chance.pick([
      ...(issue ? [repo.issue(issue.number)] : []),
      ...pullsThatAre(world, 'merged').slice(-1),
    ]);
    const owned = cluster.server.objects.all().filter((each) => each.metadata.name in catalogue && stackOf(each));
    const live = chance.pick(owned);
    if (!place || !live) return undefined;
    const text = `/lockstep apply ${chance.happens(0.1) ? '*' : stackOf(live)}`;
    const [what, as] = [
      changeByHand(world, chance, live, value),
      chance.weighted({ outsider: 1, writer: 5, admin: 4 }),
    ];
    await place.say(text, { as });
    return `${what}, and the ${as} comments "${text}" on #${place.number}`;
  },
  async closeDashboard({ repo }) {
    const number = dashboardIn(repo)?.number;
    if (number) repo.issue(number).close();
    return number && `The dashboard, #${number}, is closed by hand`;
  },
  async pressButton(world, chance) {
    const { repo } = world;
    const check = chance.pick(repo.records.checks.filter(({ actions }) => actions.length > 0).slice(-3));
    if (!check) return undefined;
    const as = somebody(world, chance);
    await repo.pressButton(check, 'apply', { as });
    return `The ${as} presses the button of check ${check.id} on ${short(check.head_sha)}`;
  },
  async rerun({ repo }, chance) {
    const check = chance.pick(repo.records.checks.slice(-5));
    if (!check) return undefined;
    await (chance.happens(0.5) ? repo.rerunCheck(check) : repo.rerunSuite(check.head_sha));
    return `Check ${check.id} on ${short(check.head_sha)} is run again`;
  },
  async byHand(world, chance, value) {
    const live = chance.pick(world.cluster.server.objects.all().filter(({ metadata }) => metadata.name in catalogue));
    return live && changeByHand(world, chance, live, value);
  },
};

function changeByHand({ cluster }: World, chance: Chance, live: Loose, value: string): string {
  const { name } = live.metadata;
  const [list, how] = [listPathOf(live), chance.pick(['edited', 'deleted', 'recreated'])];
  const manifest = catalogue[name](how === 'edited' ? `${value}-by-hand` : valueIn(live));
  if (how === 'edited') cluster.request('PATCH', `${list}/${name}?fieldManager=kubectl-edit`, manifest);
  else cluster.request('DELETE', `${list}/${name}`);
  if (how === 'recreated') cluster.request('POST', `${list}?fieldManager=kubectl-create`, manifest);
  return `${name} is ${how} by hand`;
}

function listPathOf({ apiVersion, kind, metadata: { namespace } }: Loose): string {
  const root = apiVersion === 'v1' ? '/api/v1' : `/apis/${apiVersion}`;
  return `${root}${namespace ? `/namespaces/${namespace}` : ''}/${kind.toLowerCase()}s`;
}
