import assert from 'node:assert/strict';
import { createInterface } from 'node:readline';
import { isDeepStrictEqual } from 'node:util';
import { GetObjectCommand } from '@aws-sdk/client-s3';
import { folderCheckout } from '../../functions/manifests/folder-checkout.ts';
import { readStacks } from '../../functions/manifests/stacks-file.ts';
import { Workspace } from '../../functions/stacks/workspace.ts';
import type { Loose } from '../sandbox/api.ts';
import type { Storage } from '../sandbox/aws.ts';
import { Folder } from '../sandbox/folder.ts';
import { until } from '../sandbox/until.ts';
import { valueIn } from '../simulation/content.ts';
import { listPaths, type Objects } from './objects.ts';
import type { World } from './world.ts';

/** Looks at a world from outside: at the cluster by a client and a watch of its own, and at state in the bucket. */
export class Judge {
  /** Of the ConfigMaps. */
  readonly path: string;
  readonly #paths: string[];
  readonly #world: World;
  readonly #aws: Storage;
  readonly #everHeld = new Set<string>();
  readonly #stopped = new AbortController();
  readonly #folder = Folder.create();

  constructor(world: World, aws: Storage) {
    this.#world = world;
    this.#aws = aws;
    this.#paths = listPaths(world.cluster.namespace);
    [this.path] = this.#paths;
    for (const path of this.#paths) this.#watch(path).catch((error) => assert(this.#stopped.signal.aborted, error));
  }

  /** Checks what must hold at every moment, and gives what is still to do, by name. */
  async check(): Promise<Record<string, string>> {
    const { rule } = this.#world;
    this.#world.rule = undefined;
    let [live, state, plan] = [await this.#list(), undefined, undefined];
    // A frozen worker's last request may land while the judge looks.
    for (let before = undefined; !isDeepStrictEqual(before, live); ) {
      [state, plan] = await Promise.all([this.state(), this.#plan()]);
      [before, live] = [live, await this.#list()];
    }
    this.#world.rule = rule;

    for (const { name, uid } of state.objects) {
      await until(
        `the cluster is seen to have held ${name} ${uid}, as state says`,
        () => this.#everHeld.has(`${name} ${uid}`),
        30_000,
      );
    }
    for (const { metadata } of live) {
      const isConfirmed = state.objects.some(({ uid }) => uid === metadata.uid);
      const isPending = state.pending.some(({ name }) => name === metadata.name);
      assert(isConfirmed || isPending, `${metadata.name} is in the cluster, and neither confirmed nor pending`);
    }
    const missing = stillToDo(this.#world.declared, live);
    const planned = plan.changes.flatMap(({ name, action }) => (action === 'unchanged' ? [] : [[name, action]]));
    assert.deepEqual(plan.errors, [], 'the next plan has errors');
    assert.deepEqual(Object.fromEntries(planned), missing, 'the next plan is not what is still missing');
    return missing;
  }

  /** The cluster is at the branch's tip, state holds exactly that, and nothing is pending or due. */
  async checkConverged(): Promise<void> {
    assert.deepEqual(await this.check(), {}, 'the cluster is not at the newest commit');
    const [live, { objects, pending }] = await Promise.all([this.#list(), this.state()]);
    const ids = (list) => list.map(({ name, uid }) => `${name} ${uid}`).sort();
    assert.deepEqual(ids(objects), ids(live.map(({ metadata }) => metadata)), 'state is not what the cluster holds');
    assert.deepEqual(pending, [], 'something stays pending');
    assert(await this.#world.isAtRest(), 'something stays due');
  }

  async live(): Promise<Objects> {
    return Object.fromEntries((await this.#list()).map((object) => [object.metadata.name, valueIn(object)]));
  }

  async state(): Promise<Loose> {
    const Key = `repositories/${this.#world.repo.id}/state/shop.json`;
    try {
      const { Body } = await this.#aws.s3.send(new GetObjectCommand({ Bucket: this.#aws.bucket, Key }));
      return JSON.parse(await Body.transformToString());
    } catch (error) {
      if (error.name === 'NoSuchKey') return { objects: [], pending: [] };
      throw error;
    }
  }

  async stop(): Promise<void> {
    this.#stopped.abort();
    await (await this.#folder).remove();
  }

  async #list(): Promise<Loose[]> {
    const lists = await Promise.all(this.#paths.map((path) => this.#world.cluster.must('GET', path)));
    const items = lists.flatMap(({ kind, items }) =>
      items.map((item) => ({ ...item, kind: kind.replace(/List$/, '') })),
    );
    return items.filter(({ metadata }) => metadata.name !== 'kube-root-ca.crt');
  }

  async #plan() {
    const { services, store, declared } = this.#world;
    const folder = await this.#folder;
    await folder.write(this.#world.filesFor(declared));
    const checkout = folderCheckout(folder.path);
    const stacks = await readStacks(checkout);
    return new Workspace({ ...services, checkout, stacks, store, access: () => ({}) }).planOne(stacks[0]);
  }

  async #watch(path: string): Promise<void> {
    const { signal } = this.#stopped;
    const events = await this.#world.cluster.open('GET', `${path}?watch=true&resourceVersion=0`, undefined, {
      signal,
    });
    for await (const line of createInterface(events)) {
      const { name, uid } = JSON.parse(line).object.metadata;
      this.#everHeld.add(`${name} ${uid}`);
    }
  }
}

function stillToDo(declared: Objects, live: Loose[]): Record<string, string> {
  const actions = Object.fromEntries(Object.keys(declared).map((name) => [name, 'create']));
  for (const object of live) {
    const { name } = object.metadata;
    if (declared[name] === valueIn(object)) delete actions[name];
    else actions[name] = name in declared ? (object.immutable ? 'replace' : 'update') : 'delete';
  }
  return actions;
}
