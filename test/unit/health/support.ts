import { Sensitivity } from '../../../functions/engine/fields/sensitive.ts';
import { HealthRules } from '../../../functions/engine/health/rules.ts';
import { idOf, typeOf } from '../../../functions/model/object.ts';

/** `type` is `group/version/Kind`. The object is in its second generation. */
export function objectOf(type: string, status?: object, more: object = {}) {
  const at = type.lastIndexOf('/');
  const metadata = { name: 'one', generation: 2 };
  return { apiVersion: type.slice(0, at), kind: type.slice(at + 1), metadata, ...(status && { status }), ...more };
}

/** Each is `Type=Status`, then optionally `/Reason` and `@generation`. */
export function conditions(...written: string[]) {
  const parse = (text: string) => {
    const [, type, status, reason, generation] = /^(.+)=(\w+)(?:\/(\w+))?(?:@(\d+))?$/.exec(text);
    return { type, status, ...(reason && { reason }), ...(generation && { observedGeneration: Number(generation) }) };
  };
  return { conditions: written.map(parse) };
}

/** `script` is the one for the object's kind. */
export function judge(object, { rules = [], script = undefined, sensitive = [] } = {}) {
  const scripts = new Map(script ? [[typeOf(object), { file: 'health.lua', source: script }]] : []);
  return new HealthRules(rules, scripts, { now: () => 0 }).check(object, new Sensitivity(idOf(object), sensitive, []));
}
