import fc from 'fast-check';
import { expect } from 'vitest';
import { test } from '../../e2e/engine/stack.ts';
import { configMap, deployment, service, widget, widgetDefinition } from '../../sandbox/manifests.ts';

const some = (fields) => fc.record(fields, { requiredKeys: [], noNullPrototype: true });
const word = fc.constantFrom('a', 'b', 'c');
const map = fc.dictionary(fc.constantFrom('x', 'y', 'z'), word, { noNullPrototype: true });
const named = (names, fields) =>
  fc
    .shuffledSubarray(names)
    .chain((chosen) => fc.tuple(...chosen.map((name) => fields(name).map((item) => ({ name, ...item })))));

const container = {
  env: named(['A', 'B', 'C'], () =>
    fc.oneof(some({ value: word }), fc.constant({ valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } })),
  ),
  args: fc.array(word, { maxLength: 2 }),
  ports: named(['http', 'grpc'], (name) =>
    fc.constantFrom(0, 1).map((offset) => ({ containerPort: (name === 'http' ? 80 : 90) + offset })),
  ),
  resources: some({ requests: some({ cpu: fc.constantFrom(0.5, '500m', 1) }) }),
  readinessProbe: fc.constantFrom({ tcpSocket: { port: 80 } }, { httpGet: { port: 80 }, periodSeconds: 5 }),
};
const pod = {
  serviceAccountName: word,
  nodeSelector: map,
  securityContext: some({ runAsUser: fc.constantFrom(1, 2) }),
  initContainers: named(['seed', 'migrate'], () => fc.constant({ image: 'init:1' })),
  volumes: named(['cache'], () =>
    fc.constantFrom({ emptyDir: {} }, { emptyDir: { medium: 'Memory' } }, { configMap: { name: 'it' } }),
  ),
};
const metadata = some({ labels: map, annotations: map });
const json = fc.oneof(word, fc.integer({ min: 0, max: 2 }), map, fc.array(fc.oneof(word, map), { maxLength: 3 }));

const objectsIn = (group) =>
  fc.tuple(
    some({
      metadata,
      container: some(container),
      pod: some(pod),
      strategy: some({ type: fc.constantFrom('Recreate', 'RollingUpdate') }),
    }).map((options) => deployment('it', { replicas: 0, ...options })),
    fc
      .tuple(some({ selector: map, sessionAffinity: fc.constantFrom('None', 'ClientIP') }), metadata)
      .map((parts) => service('it', ...parts)),
    fc.tuple(map, metadata).map((parts) => configMap('it', ...parts)),
    some({ a: json, b: json, nested: some({ c: json }) }).map((spec) =>
      widget(group, spec, { metadata: { name: 'it' } }),
    ),
  );

const positionIn = (list, step) => (typeof step === 'object' ? list.findIndex(({ name }) => name === step.item) : step);
const at = (object, path) => path.reduce((node, step) => node?.[positionIn(node, step)], object);
const isByPosition = ({ path }) => path.some((step) => typeof step === 'number');

/** Applies a plan's diff to an object, with none of the engine's code. */
function patched(object, fields) {
  const result = structuredClone(object);
  for (const { path, before, after } of fields.filter((field) => !field.reordered && !isByPosition(field))) {
    const parent = at(result, path.slice(0, -1));
    const key = positionIn(parent, path.at(-1));
    expect(parent[key]).toEqual(before);
    if (after !== undefined) parent[key === -1 ? parent.length : key] = after;
    else if (Array.isArray(parent)) parent.splice(key, 1);
    else delete parent[key];
  }
  return result;
}

/** Named items in one order, and without what the server and Lockstep note on an object. */
function comparable(value) {
  if (Array.isArray(value)) return value.map(comparable).toSorted((a, b) => (a.name ?? '').localeCompare(b.name ?? ''));
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, child]) => [key, comparable(child)]));
}

function contentOf({ metadata, status: _status, ...rest }) {
  const own = (entries = {}) => Object.entries(entries).filter(([key]) => !key.includes('/'));
  const maps = ['labels', 'annotations'].map((key) => [key, Object.fromEntries(own(metadata[key]))]);
  return { ...rest, metadata: Object.fromEntries(maps.filter(([, kept]) => Object.keys(kept).length > 0)) };
}

test("the plan's diff is what the apply then changes, for random edits, outside edits and adoptions", async ({
  stack,
  cluster,
  group,
}) => {
  const base = `/namespaces/${cluster.namespace}`;
  const paths = [
    `/apis/apps/v1${base}/deployments`,
    `/api/v1${base}/services`,
    `/api/v1${base}/configmaps`,
    `/apis/${group}/v1${base}/widgets`,
  ];
  const read = () => Promise.all(paths.map(async (path) => contentOf(await cluster.must('GET', `${path}/it`))));
  await stack.apply(widgetDefinition(group));

  const [seed, numRuns] = [Number(process.env.SEED ?? 1), Number(process.env.RUNS ?? 30)];
  const turns = fc.sample(
    fc.tuple(objectsIn(group), objectsIn(group), fc.constantFrom('git', 'git', 'outside', 'adopt')),
    { seed, numRuns },
  );
  for (const [turn, [wanted, theirs, kind]] of turns.entries()) {
    for (const [index, object] of theirs.entries()) {
      if (turn > 0 && kind === 'adopt') await cluster.must('DELETE', `${paths[index]}/it`);
      if (turn === 0 || kind === 'adopt')
        await cluster.must('POST', `${paths[index]}?fieldManager=kubectl-create`, object);
      // An edit that the server refuses is simply not made.
      else if (kind === 'outside')
        await cluster.request('PATCH', `${paths[index]}/it?fieldManager=kubectl-patch`, object);
    }
    const before = await read();
    const plan = await stack.planOf(widgetDefinition(group), ...wanted);
    const story = JSON.stringify({ turn, kind, wanted, before });
    expect(plan.errors, story).toEqual([]);

    await stack.apply();

    for (const [index, after] of (await read()).entries()) {
      const { fields } = plan.change(`${after.kind}/it`);
      const result = patched(before[index], fields);
      // A list without names is shown by position: what is said to go must have been there, and what comes must be there.
      for (const { path, before: gone, after: come } of fields.filter(isByPosition)) {
        const listPath = path.slice(
          0,
          path.findIndex((step) => typeof step === 'number'),
        );
        const [was, is] = [before[index], after].map((object) => at(object, listPath));
        if (come !== undefined) expect(at(after, path), story).toEqual(come);
        if (gone !== undefined)
          expect(
            was.map((item) => at(item, path.slice(listPath.length + 1))),
            story,
          ).toContainEqual(gone);
        at(result, listPath.slice(0, -1))[listPath.at(-1)] = is;
      }
      expect(comparable(result), story).toEqual(comparable(after));
      expect(fields.length === 0, story).toBe(JSON.stringify(before[index]) === JSON.stringify(after));
    }
  }
});
