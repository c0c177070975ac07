import { expect } from 'vitest';
import { Revisions } from '../../functions/controller/revisions.ts';
import { shopFiles } from '../sandbox/manifests.ts';
import { test as base } from './fixtures.ts';

type Objects = Record<string, string>;

export const start = { steady: 'a', one: 'a' };
export const namesOf = (objects) => objects.map(({ name }) => name).sort();

/** The one stack `shop`, and a look at it from outside. */
function shopOf({ repo, cluster, lockstep, team }) {
  const path = '/api/v1/namespaces/shop/configmaps';
  const items = () => cluster.must('GET', path).items;
  const live = () => Object.fromEntries(items().map(({ metadata, data }) => [metadata.name, data.value]));
  const state = () => lockstep.store.states.read('shop');
  return {
    path,
    live,
    state,
    filesFor: (objects: Objects) => shopFiles('shop', objects),
    push: (objects: Objects, options = {}) => repo.push(shopFiles('shop', objects), options),
    lastRun: async () => (await lockstep.store.progress.read('shop')).last.run,

    /** Opens a pull request, lets the service plan it, and merges it. The apply has yet to begin. */
    async merge(objects: Objects) {
      const pull = await team.open(shopFiles('shop', objects));
      await pull.merge();
      return pull;
    },

    /** What a plan of the branch would do now, by name. */
    async planned() {
      const { services, store } = lockstep;
      const [settings] = services.config.repositories;
      const revisions = new Revisions({ ...services, settings, store, repo: await services.forge.repository() });
      const { workspace, stacks } = await revisions.at(repo.tip());
      const { changes, errors } = await workspace.planOne(stacks[0]);
      expect(errors).toEqual([]);
      return Object.fromEntries(
        changes.flatMap(({ name, action }) => (action === 'unchanged' ? [] : [[name, action]])),
      );
    },

    /** The cluster holds these, state holds exactly that, and nothing is planned, pending or due. */
    async expectConvergedOn(objects: Objects) {
      const uidsOf = (list) => list.map(({ name, uid }) => `${name} ${uid}`).sort();
      expect(live()).toEqual(objects);
      expect(await this.planned()).toEqual({});
      expect(uidsOf((await state()).objects)).toEqual(uidsOf(items().map(({ metadata }) => metadata)));
      expect((await state()).pending).toEqual([]);
      expect(await lockstep.store.schedule.list()).toEqual([]);
      expect(await lockstep.store.leaseHolder('shop')).toBeUndefined();
    },
  };
}

/** `shop` has `start` applied. */
export const test = base.extend<{ shop: ReturnType<typeof shopOf> }>({
  async shop({ repo, cluster, lockstep, team }, use) {
    lockstep.configure({ driftMinutes: 0 });
    const shop = shopOf({ repo, cluster, lockstep, team });
    await team.settled(shop.push(start));
    await use(shop);
  },
});
