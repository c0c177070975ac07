// The words in which operators commonly report. They are about English, and no operator is named here.

/** `bad` may pass by itself, and `failed` will not. */
export type Meaning = 'good' | 'busy' | 'bad' | 'failed' | 'paused';

const anyOf = (words: string) => new RegExp(`(^| )(${words.trim().split(/\s+/).join('|')})( |$)`);

/** `ConfigError`, `HEALTH_WARN` and `in-progress` become `config error`, `health warn` and `in progress`. */
function wordsOf(name: string): string {
  return name
    .replace(/([a-z\d])([A-Z])|([A-Z])([A-Z][a-z])/g, '$1$3 $2$4')
    .toLowerCase()
    .replace(/[^a-z\d]+/g, ' ')
    .trim();
}

const failure = 'fail failed failure failures error errors errored err invalid rejected aborted fatal stalled terminal';
const trouble = `degraded unhealthy unavailable unready unreachable unschedulable unsatisfiable failing faulted broken
  offline lost blocked denied timeout exceeded missing conflict conflicted crash crashed disconnected insufficient
  not.(ready|available|found|healthy|synced|running|reconciled|accepted|valid|deployed|installed)`;
const success = `ready available healthy synced synchronized accepted admitted programmed reconciled established deployed
  installed provisioned initialized configured applied bound valid validated succeeded success successful resolved`;

const states: [Meaning | undefined, RegExp][] = [
  [undefined, /^no |^not (required|applicable|configured|enabled|set)/],
  ['failed', anyOf(failure)],
  ['bad', anyOf(`${trouble} red warn warning non.?compliant out.of.sync`)],
  ['paused', anyOf('paused suspended stopped hibernated hibernating disabled')],
  [
    'busy',
    anyOf(`pending progress inprogress wait queued scheduled submitted requested new init initial unknown
      (?!running|serving|streaming|listening|monitoring|watching|working|passing|syncing|existing|accepting|replicating)\\w{3,}ing`),
  ],
  [undefined, anyOf('not')],
  [
    'good',
    anyOf(`${success} running active complete completed finished done created ok green online up operational connected
      exists enabled compliant serving stable passed`),
  ],
];

/** What the value of a field such as `phase` says. */
export function meaningOfState(value: string): Meaning | undefined {
  const words = wordsOf(value);
  return states.find(([, pattern]) => pattern.test(words))?.[0];
}

const negative = anyOf(`${failure} ${trouble}`);
const positive = anyOf(`${success} up.to.date`);
const activity = anyOf(
  'reconciling updating upgrading creating provisioning initializing installing pending in.progress',
);

const settled = anyOf(`${success} complete completed running done`);

/** What a condition says, by the polarity of its type. A type such as `Active` or `Paused` has none. */
export function meaningOfCondition(type: string, status: string, reason: string): Meaning | undefined {
  const words = wordsOf(type);
  const isTrue = status.toLowerCase() === 'true';
  // Operators that copy a Deployment's conditions leave Progressing true after the rollout, so its reason decides.
  if (words.endsWith('progressing')) {
    if (reason === 'ProgressDeadlineExceeded') return 'failed';
    return isTrue && !settled.test(wordsOf(reason)) ? 'busy' : undefined;
  }
  if (/^no /.test(words) || /warning|deprecat|upgrade available|update available/.test(words)) return undefined;
  if (negative.test(words)) return isTrue ? 'bad' : undefined;
  if (activity.test(words)) return isTrue ? 'busy' : undefined;
  if (positive.test(words)) return isTrue ? 'good' : status.toLowerCase() === 'false' ? 'bad' : 'busy';
  // What runs for ever is never complete, so false says nothing.
  if (!/^(complete|completed|finished)$/.test(words) || status.toLowerCase() === 'false') return undefined;
  return isTrue ? 'good' : 'busy';
}
