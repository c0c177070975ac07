import { parseArgs } from 'node:util';
import { breaks } from './breaks.ts';
import { promises } from './judge/evidence.ts';
import { formatScript, parseScript } from './shrink.ts';
import { scriptsFor, simulate, summarize } from './simulate.ts';

const usage = `npm run simulate -- [--seed 1] [--faults 10000] [--json] [--keep-going] [--break NAME] [--replay HISTORY]
Runs the service on memory ports until that many faults have struck, or a promise is broken.
--keep-going lists every breach, and shortens none.
--break puts a known bug back: ${Object.keys(breaks).join(', ')}.`;

const { values } = parseArgs({
  options: {
    seed: { type: 'string', default: '1' },
    faults: { type: 'string', default: '10000' },
    json: { type: 'boolean' },
    'keep-going': { type: 'boolean' },
    break: { type: 'string' },
    replay: { type: 'string' },
    help: { type: 'boolean' },
  },
});
const [seed, wanted] = [Number(values.seed), Number(values.faults)];
const replay = values.replay && parseScript(values.replay);
const isUnderstood = Number.isInteger(seed) && Number.isInteger(wanted) && wanted >= 0 && (replay || !values.replay);
if (values.help || !isUnderstood || (values.break && !breaks[values.break])) {
  console.error(usage);
  process.exit(values.help ? 0 : 1);
}

const scripts = replay ? [replay] : scriptsFor(seed, wanted);
const keepGoing = values['keep-going'];
const results = await simulate(scripts, { broken: values.break, keepGoing, shrinks: !keepGoing });
const { faults, struck, digest } = summarize(results);
const breaches = results.flatMap(({ breach, steps, story }, index) => {
  const flags = `--replay ${formatScript({ ...scripts[index], steps })}${values.break ? ` --break ${values.break}` : ''}`;
  return breach
    ? { ...breach, promise: promises[breach.promise], replay: `npm run simulate -- ${flags}`, history: story }
    : [];
});

if (values.json) console.log(JSON.stringify({ faults, breaches, digest }, undefined, 2));
else {
  if (replay && breaches.length === 0) console.log(results[0].story.join('\n'));
  if (!replay) console.table(struck);
  for (const { promise, history, replay } of breaches)
    console.log(`\n${history.join('\n')}\n\nBroken: ${promise}.\n${replay}`);
  const steps = results.reduce((sum, result) => sum + result.steps.length, 0);
  const counts = `${faults} faults, ${steps} steps, ${results.length} histories, ${breaches.length} breaches`;
  console.log(`\n${counts}, in ${Math.round(process.uptime())} s. Digest: ${digest}`);
}
process.exitCode = breaches.length > 0 ? 1 : 0;
