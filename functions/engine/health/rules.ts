import { type HealthRule, healthExpressions } from '../../config/health.ts';
import type { HealthScripts } from '../../manifests/health-scripts.ts';
import { describeProblem } from '../../model/errors.ts';
import { matchesWildcard } from '../../model/field-pattern.ts';
import { type JsonObject, numberAt } from '../../model/json.ts';
import { idOf, isBuiltIn, type KubeObject, splitApiVersion, typeOf } from '../../model/object.ts';
import { remember } from '../../model/remember.ts';
import type { Clock } from '../../ports/clock.ts';
import type { Predicate } from '../../scripting/cel.ts';
import { loadCel, loadLua } from '../../scripting/load.ts';
import type { LuaScript } from '../../scripting/lua.ts';
import type { Sensitivity } from '../fields/sensitive.ts';
import { complaintOf } from './findings.ts';
import { operatorRules } from './operators/index.ts';
import { isTerminating, readinessOf } from './readiness.ts';
import { hasStatus } from './status.ts';
import { failed, progressing, type Readiness, ready, unknown, unseen } from './verdict.ts';

/** One stack's way to tell health: its own rules, then its scripts, then Lockstep's rules. */
export class HealthRules {
  readonly #own: HealthRule[];
  readonly #scripts: HealthScripts;
  readonly #clock: Pick<Clock, 'now'>;
  readonly #predicates = new Map<string, Predicate>();

  constructor(own: HealthRule[], scripts: HealthScripts, clock: Pick<Clock, 'now'>) {
    this.#own = own;
    this.#scripts = scripts;
    this.#clock = clock;
  }

  /** Whatever can reach a reason is read from a copy with no secret value. An expression gives only true or false. */
  async check(object: KubeObject, sensitivity: Sensitivity): Promise<Readiness> {
    if (isTerminating(object)) return readinessOf(object);
    if (this.acceptsAnything(object)) return ready;
    const masked = sensitivity.mask(object) as KubeObject;
    const own = ruleFor(object, this.#own);
    if (own) return this.#byRule(own, object, masked);
    const script = this.#scripts.get(typeOf(object));
    const scripted = script && (await byScript(script, masked, this.#clock.now()));
    if (scripted) return scripted;
    const ours = operatorRuleFor(object);
    if (ours) return this.#byRule(ours, object, masked);
    const verdict = readinessOf(object);
    const hidden = verdict.state === 'ready' || masked === object ? verdict : readinessOf(masked);
    return verdict.state === 'ready'
      ? ready
      : { ...verdict, why: 'why' in hidden ? hidden.why : 'its status is secret' };
  }

  /** Whether the rule is only `current: "true"`, which ends every wait. */
  acceptsAnything(object: KubeObject): boolean {
    const rule =
      ruleFor(object, this.#own) ?? (this.#scripts.get(typeOf(object)) ? undefined : operatorRuleFor(object));
    return rule?.current.trim() === 'true' && healthExpressions.every((key) => key === 'current' || !rule[key]);
  }

  async #byRule(rule: HealthRule, object: KubeObject, masked: KubeObject): Promise<Readiness> {
    const observed = numberAt(object, 'status', 'observedGeneration');
    if (observed !== undefined && observed !== (numberAt(object, 'metadata', 'generation') ?? observed)) return unseen;
    const { compilePredicate } = await loadCel();
    const saying = (fallback: string) => (hasStatus(object) ? (explain(masked) ?? fallback) : 'it has no status yet');
    for (const key of healthExpressions) {
      const source = rule[key];
      if (source === undefined) continue;
      const answer = remember(this.#predicates, source, () => compilePredicate(source))(object);
      if ('error' in answer) {
        const why = `in its rule's ${key}, ${answer.cause}`;
        if (answer.error === 'over limit') return failed(`${why}. Simplify the rule`);
        return progressing(answer.error === 'missing field' ? saying(why) : why);
      }
      if (!answer.value) continue;
      if (key === 'current') return ready;
      return { state: key === 'inProgress' ? 'progressing' : key, why: saying(`its rule's ${key} is true`) };
    }
    return progressing(saying("its rule's current is not true"));
  }
}

/** The first that fits. As in Flux, the version does not count, and a rule for one kind beats one for its whole group. */
function ruleFor(object: KubeObject, rules: HealthRule[]): HealthRule | undefined {
  const { group, kind } = idOf(object);
  const fitting = rules.filter(
    (rule) =>
      matchesWildcard(splitApiVersion(rule.apiVersion).group, group) &&
      matchesWildcard(rule.kind?.toLowerCase() ?? '*', kind.toLowerCase()),
  );
  return fitting.find((rule) => rule.kind !== undefined) ?? fitting[0];
}

function operatorRuleFor(object: KubeObject): HealthRule | undefined {
  return isBuiltIn(idOf(object)) ? undefined : ruleFor(object, operatorRules);
}

function explain(object: KubeObject): string | undefined {
  if (!isBuiltIn(idOf(object))) return complaintOf(object);
  const verdict = readinessOf(object);
  return 'why' in verdict ? verdict.why : undefined;
}

const argoStates = new Map<string, Readiness['state']>([
  ['Healthy', 'ready'],
  ['Progressing', 'progressing'],
  ['Missing', 'progressing'],
  ['Degraded', 'failed'],
  ['Suspended', 'suspended'],
  ['Unknown', 'unknown'],
]);

/** Undefined if the script has no opinion. */
async function byScript(script: LuaScript, object: JsonObject, now: number): Promise<Readiness | undefined> {
  const { runScript } = await loadLua();
  const answer = await runScript(script, object, now);
  if ('error' in answer) {
    // A script often trips over a status that is not there yet.
    const why = `its script did not finish: ${describeProblem(answer.problem)}`;
    return answer.error === 'over limit' ? failed(why) : progressing(why);
  }
  if (answer.status === '') return undefined;
  const state = argoStates.get(answer.status);
  if (!state) return unknown(`${script.file} gave a status that Argo CD does not define`);
  return state === 'ready' ? ready : { state, why: answer.message || `its script says ${answer.status}` };
}
