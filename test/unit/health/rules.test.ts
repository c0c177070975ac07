import { describe, expect, test } from 'vitest';
import { conditions, judge, objectOf } from './support.ts';

const kiln = (status?, spec = { heat: 900 }) => objectOf('example.com/v2/Kiln', status, { spec });
const rule = (expressions) => ({ rules: [{ apiVersion: 'example.com/v1', kind: 'Kiln', ...expressions }] });
const script = (source) => ({ script: source });

describe('a rule', () => {
  const heat = rule({
    inProgress: 'status.heat == -2',
    failed: 'status.heat < 0',
    suspended: 'status.heat == 0',
    current: 'status.heat >= spec.heat',
  });

  test.for([
    ['ready', { heat: 900 }],
    ['ready', { heat: 900.5 }],
    ['progressing', { heat: 20 }],
    ['progressing', { heat: -2 }],
    ['failed', { heat: -1 }],
    ['suspended', { heat: 0 }],
    ['progressing', undefined],
    ['progressing', { door: 'shut' }],
    ['progressing', { heat: 'high' }],
    ['progressing', { heat: 900, observedGeneration: 1 }],
  ])('says %s of %j, at any version of the kind', async ([state, status]) => {
    expect((await judge(kiln(status), heat)).state).toBe(state);
  });

  test('names the field that is missing', async () => {
    expect((await judge(kiln({ door: 'shut' }), heat)).why).toBe(
      "in its rule's inProgress, status.heat is not there yet",
    );
  });

  test("takes Flux's ways to read conditions", async () => {
    const flux = rule({
      failed: "status.conditions.filter(e, e.type == 'Fired').all(e, e.status == 'False')",
      current: "status.?conditions.orValue([]).exists(e, has(e.reason) && e.status == 'True')",
    });
    expect((await judge(kiln(conditions('Fired=True/Hot')), flux)).state).toBe('ready');
    expect((await judge(kiln(conditions('Fired=False')), flux)).state).toBe('failed');
  });

  test.for([
    objectOf('apps/v1/Deployment', { observedGeneration: 1 }),
    objectOf('cert-manager.io/v1/Certificate'),
    kiln(conditions('Stalled=True')),
  ])('of "true" ends any wait, as for a $kind', async (object) => {
    const rules = [{ apiVersion: object.apiVersion, kind: object.kind, current: 'true' }];
    expect(await judge(object, { rules, ...script('return { status = "Degraded" }') })).toEqual({ state: 'ready' });
  });

  test('makes an Ingress block until it has an address', async () => {
    const current = 'size(status.loadBalancer.ingress) > 0';
    const rules = [{ apiVersion: 'networking.k8s.io/v1', kind: 'Ingress', current }];
    expect(await judge(objectOf('networking.k8s.io/v1/Ingress', { loadBalancer: {} }), { rules })).toEqual({
      state: 'progressing',
      why: 'it has no address yet',
    });
  });
});

describe('a script', () => {
  test.for([
    ['Healthy', 'ready'],
    ['Progressing', 'progressing'],
    ['Missing', 'progressing'],
    ['Degraded', 'failed'],
    ['Suspended', 'suspended'],
    ['Unknown', 'unknown'],
    ['Splendid', 'unknown'],
  ])('that says %s gives %s', async ([word, state]) => {
    expect((await judge(kiln({ word }), script('return { status = obj.status.word }'))).state).toBe(state);
  });

  test('with no opinion leaves the object to the other rules', async () => {
    expect((await judge(kiln({ phase: 'Failed' }), script('return {}'))).state).toBe('failed');
  });

  test('that trips over a missing status waits, and gives its line', async () => {
    expect(await judge(kiln(), script('local hs = {}\nhs.status = obj.status.word'))).toEqual({
      state: 'progressing',
      why: expect.stringContaining('health.lua:2: attempt to index a nil value'),
    });
  });
});

describe('no secret value reaches a reason', () => {
  const sensitive = [{ objects: '*', fields: ['spec.code', 'status.message'] }];
  const guarded = kiln({ phase: 'Failed', message: 'hunter2' }, { code: 'hunter2' });

  test.for([
    ['the general rules', {}],
    ['a rule', rule({ failed: "spec.code == 'hunter' + '2'", current: 'false' })],
    ['an error in a rule', rule({ current: 'int(spec.code) > spec[spec.code]' })],
    ['a script', script('return { status = "Degraded", message = obj.spec.code:reverse() .. obj.spec.code }')],
    ['an error in a script', script('error(obj.spec.code)')],
  ])('through %s', async ([, given]) => {
    const { why } = await judge(guarded, { ...given, sensitive });
    expect(why).toMatch(/\w/);
    expect(why).not.toMatch(/hunter2|2retnuh/);
  });
});
