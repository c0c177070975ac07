import { rm } from 'node:fs/promises';
import { expect } from 'vitest';
import { applyStacks, isSuccess } from '../../../cli/apply-stacks.ts';
import { silentLog } from '../../../functions/adapters/log.ts';
import { describeProblem } from '../../../functions/model/errors.ts';
import { pathText } from '../../../functions/report/summary.ts';
import { openFolder } from '../../../functions/wiring/local.ts';
import { test as base } from '../../sandbox/fixtures.ts';
import { stacksFile, yaml } from '../../sandbox/manifests.ts';

/** Plans or results of all stacks, in the forms that tests compare. */
function view(stacks) {
  const all = stacks.flatMap(({ changes }) => changes);
  const changes = all.filter(({ action }) => action !== 'unchanged');
  const nameOf = ({ kind, name }) => `${kind}/${name}`;
  const change = (name) => all.find((each) => nameOf(each) === name);
  return {
    stacks,
    change,
    actions: Object.fromEntries(changes.map((each) => [nameOf(each), each.action])),
    results: Object.fromEntries(changes.map((each) => [nameOf(each), each.result])),
    diff: (name) =>
      Object.fromEntries(change(name).fields.map(({ path, before, after }) => [pathText(path), [before, after]])),
    errors: stacks.flatMap(({ errors }) => errors.map(describeProblem)),
    warnings: stacks.flatMap(({ warnings }) => warnings),
    health: stacks[0].health,
  };
}

function driveStack(cluster, folder) {
  const options = { kubeconfig: cluster.kubeconfig, context: 'sandbox', state: folder.file('state') };
  const open = (more) => openFolder(folder.file('source'), { ...options, ...more }, silentLog);

  const stack = {
    options,
    /** More keys of its entry in lockstep.yaml. */
    entry: {},

    /** Makes these the whole repository. */
    async files(files) {
      await rm(folder.file('source'), { recursive: true, force: true });
      const all = { 'lockstep.yaml': stacksFile(cluster.namespace, { name: 'shop', ...stack.entry }), ...files };
      await folder.write(Object.fromEntries(Object.entries(all).map(([name, text]) => [`source/${name}`, text])));
    },
    declare: (...objects) => stack.files({ 'shop/app.yaml': yaml(...objects) }),

    async plan(more = {}) {
      const { workspace, chosen } = await open(more);
      return view(await workspace.plan(chosen));
    },

    /** After every successful apply, the plan must be empty. */
    async tryApply({ wait = false, signal = new AbortController().signal, agreed = undefined, ...more } = {}) {
      const { workspace, chosen } = await open(more);
      const person = { name: 'writer', signal, log: silentLog };
      const results = await applyStacks(workspace, chosen, { person, waitForHealth: wait, ignorePause: false, agreed });
      if (results.every(isSuccess)) {
        const { actions, errors } = await stack.plan(more);
        expect({ actions, errors }).toEqual({ actions: {}, errors: [] });
      }
      return view(results);
    },

    async apply(...objects) {
      if (objects.length > 0) await stack.declare(...objects);
      const result = await stack.tryApply();
      expect(result.errors).toEqual([]);
      return result;
    },

    async planOf(...objects) {
      await stack.declare(...objects);
      return stack.plan();
    },

    async state(name = 'shop') {
      return (await open()).workspace.store.states.read(name);
    },
  };
  return stack;
}

export const test = base.extend({
  stack: ({ cluster, folder }, use) => use(driveStack(cluster, folder)),
  /** An API group of the test's own. */
  group: ({ cluster }, use) => use(`${cluster.namespace}.example.com`),
});

export const annotated = (annotations) => ({ annotations });

export async function kubectlWith(cluster, args, ...objects) {
  await cluster.kubectl([...args, '--filename=-'], { stdin: yaml(...objects) });
}
