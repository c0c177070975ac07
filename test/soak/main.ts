import { parseArgs } from 'node:util';
import { startAws } from '../sandbox/aws.ts';
import { startControlPlane } from '../sandbox/control-plane.ts';
import { isolate } from '../sandbox/environment.ts';
import { assemble } from '../sandbox/processes.ts';
import { openLab } from './lab.ts';
import { matrixFaults, rehearse, runMatrix } from './matrix.ts';
import { Tally } from './tally.ts';

const usage = `npm run soak -- [--matrix REGEX] [--at-once 8]
Runs the fault matrix on real servers, or its cases that match, such as 'death at stack job'.`;

const { values } = parseArgs({
  options: {
    matrix: { type: 'string', default: '' },
    'at-once': { type: 'string', default: '8' },
    help: { type: 'boolean' },
  },
});
const atOnce = Number(values['at-once']);
if (values.help || !Number.isInteger(atOnce) || atOnce < 1) {
  console.error(usage);
  process.exit(values.help ? 0 : 1);
}

isolate();
const tally = new Tally();
const describe = () => `${tally.faults} faults, ${tally.breaches.length} breaches, ${Math.round(process.uptime())} s`;
const progress = setInterval(() => console.error(describe()), 30_000);

const servers = await assemble(async (own) => {
  const lab = await own(openLab(...(await Promise.all([own(startControlPlane()), own(startAws())]))));
  const places = await rehearse(lab);
  const cases = places.flatMap((place) =>
    matrixFaults
      .filter((fault) => new RegExp(values.matrix).test(`${fault} at ${place.name}`))
      .map((fault) => ({ places: [place], fault })),
  );
  console.log(`A merge makes ${places.length} calls. Cases to run: ${cases.length}.`);
  await runMatrix(lab, cases, tally, atOnce);
  if (tally.faults > 0) console.table(tally.byFault);
  console.log(
    [...tally.notMade.map((title) => `${title}: the call was not made`), ...tally.breaches, describe()].join('\n'),
  );
  return {};
});
clearInterval(progress);
await servers.stop();
process.exitCode = tally.breaches.length > 0 ? 1 : 0;
