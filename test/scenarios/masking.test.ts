import { expect } from 'vitest';
import { configMap, stacksFile, yaml } from '../sandbox/manifests.ts';
import { commentOn, settings } from '../sandbox/team.ts';
import { test } from './fixtures.ts';

const planted = 'hunter-planted';
const guarded = (name, more = {}) => ({ name, sensitive: [{ fields: ['data.dsn'] }], ...more });
const entries = (...stacks) => ({ 'lockstep.yaml': stacksFile('shop', ...stacks) });
const link = (dsn, metadata = {}) => yaml(configMap('link', { dsn }, metadata));
const both = { ...settings('a', {}), ...settings('b', {}) };

/** Gives all that was ever reported, logged or stored. */
function watchOutput({ repo, lockstep }) {
  const seen = [];
  lockstep.blobs.onPut = (_, text) => seen.push(text, JSON.stringify(repo.records));
  return () => [...seen, ...lockstep.logs].join();
}

test.for([
  ['state tracks its rules', (state) => state],
  [
    'state is of a release that did not',
    ({ tracksRules: _, ...state }) => ({
      ...state,
      objects: state.objects.map(({ secretFields: _, ...entry }) => entry),
    }),
  ],
])(
  'a value stays masked after its object and its rule are removed, where %s',
  async ([, asStored], { repo, lockstep, team }) => {
    const output = watchOutput({ repo, lockstep });
    const manual = { apply: 'manual' };
    await team.say(
      await team.land({ ...entries(guarded('a', manual)), ...both, 'a/link.yaml': link(planted) }),
      '/lockstep apply',
    );
    await lockstep.store.states.write('a', asStored(await lockstep.store.states.read('a')));

    const removal = await team.land({ ...entries({ name: 'a', ...manual }), 'a/link.yaml': null });
    const unrelated = await team.open(settings('a', { v: '2' }));
    for (const pull of [removal, unrelated]) expect(commentOn(pull)).toContain('dsn: (sensitive)');
    expect(output()).not.toContain(planted);
  },
);

test.for([
  [
    'moves to another stack',
    [{ ...entries('a', { name: 'b', apply: 'manual' }), 'a/link.yaml': null, 'b/link.yaml': link('plain') }],
  ],
  ['has its stack renamed', [{ ...entries({ name: 'c', path: 'a', apply: 'manual' }), 'a/link.yaml': link('plain') }]],
  [
    'is forgotten and later adopted',
    [{ ...entries('a', { name: 'b', apply: 'manual' }), 'a/link.yaml': null }, { 'b/link.yaml': link('plain') }],
  ],
])(
  'a value stays masked when its object %s, until the cluster no longer holds it',
  async ([, changes], { repo, lockstep, team }) => {
    const output = watchOutput({ repo, lockstep });
    const kept = { annotations: { 'lockstep.dev/prune': 'keep' } };
    await team.land({ ...entries(guarded('a'), 'b'), ...both, 'a/link.yaml': link(planted, kept) });
    let pull: Awaited<ReturnType<typeof team.land>>;
    for (const change of changes) pull = await team.land(change);
    await team.say(pull, '/lockstep apply');
    expect(await team.dataOf('link')).toEqual({ dsn: 'plain' });
    expect(output()).not.toContain(planted);

    const path = Object.keys(changes.at(-1)).findLast((file) => file.endsWith('link.yaml'));
    expect(commentOn(await team.open({ [path]: link('public') }))).toContain('plain → public');
  },
);
