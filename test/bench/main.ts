import { availableParallelism, cpus, totalmem } from 'node:os';
import { parseArgs } from 'node:util';
import { isolate } from '../sandbox/environment.ts';
import { burst } from './burst.ts';
import { calls } from './calls.ts';
import { functions } from './functions.ts';
import { growth } from './growth.ts';
import { manyStacks } from './many-stacks.ts';
import { far, near, otherPlans } from './peers.ts';
import { idle, wideMerge } from './quota.ts';
import { roundTrips } from './round-trips.ts';
import { siblings } from './siblings.ts';

const scenarios = {
  near,
  otherPlans,
  far,
  calls,
  growth,
  functions,
  manyStacks,
  siblings,
  roundTrips,
  idle,
  wideMerge,
  burst,
};

const { values, positionals } = parseArgs({
  options: { runs: { type: 'string', default: '5' }, help: { type: 'boolean' } },
  allowPositionals: true,
});
const runs = Number(values.runs);
if (values.help || !(Number.isInteger(runs) && runs > 0) || positionals.some((name) => !(name in scenarios))) {
  console.error(`npm run bench -- [--runs 5] [${Object.keys(scenarios).join('] [')}]`);
  process.exit(values.help ? 0 : 1);
}

isolate();
// Node reads that file at every start, which can triple the time of `node -e 0`.
delete process.env.NODE_EXTRA_CA_CERTS;

const gigabytes = Math.round(totalmem() / 2 ** 30);
console.log(
  `${availableParallelism()} × ${cpus()[0].model}, ${gigabytes} GB, Node ${process.version}, medians of ${runs}\n`,
);
console.log('| Work | Measured | Target | |\n| --- | --- | --- | --- |');
for (const name of positionals.length > 0 ? positionals : Object.keys(scenarios)) {
  for (const { work, measured, target, met } of await scenarios[name](runs)) {
    console.log(`| ${work} | ${measured} | ${target} | ${met ? 'met' : '**missed**'} |`);
    if (!met) process.exitCode = 1;
  }
}
