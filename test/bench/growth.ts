import { lockstepApply, lockstepPlan } from './commands.ts';
import type { Row } from './row.ts';
import { type Copy, revise, withSite } from './site.ts';
import { atMost, type Command, sideBySide } from './timing.ts';

const mostMegabytes = 300;
const reportMemory =
  "--import=data:text/javascript,process.on('exit',()=>console.error(process.resourceUsage().maxRSS))";

/** 10,000 objects against 1,000. */
export function growth(runs: number): Promise<Row[]> {
  return withSite(0, async (site) => {
    const sizes = { small: 1000, large: 10_000 };
    const copies: Record<string, Copy> = {};
    const stateWrites = { small: new Set(), large: new Set() };
    let megabytes = 0;

    const serialOf = ({ folder }: Copy) =>
      folder.read('.lockstep/state/default.json').then(
        (text) => JSON.parse(text).serial,
        () => 0,
      );

    function compare(prepare: (name: string) => Promise<Copy>, commandFor: (copy: Copy) => Command) {
      const contender = (name: keyof typeof sizes) => async () => {
        const copy = await prepare(name);
        const [command, before] = [commandFor(copy), await serialOf(copy)];
        const outcome = await site.time({ ...command, args: [reportMemory, ...command.args] });
        megabytes = Math.max(megabytes, Math.round(Number(outcome.stderr.trimEnd().split('\n').at(-1)) / 1024));
        if (commandFor === lockstepApply) stateWrites[name].add((await serialOf(copy)) - before);
        return outcome;
      };
      return sideBySide(runs, { small: contender('small'), large: contender('large') });
    }

    const first = await compare(async (name) => (copies[name] = await site.copy(sizes[name])), lockstepApply);
    const plan = await compare((name) => revise(copies[name]), lockstepPlan);
    const apply = await compare((name) => revise(copies[name]), lockstepApply);
    const [small, large] = [stateWrites.small, stateWrites.large].map((counts) => [...counts].sort().join(' or '));
    return [
      atMost('10,000 objects against 1,000: plan, 10 changed', plan.large, plan.small, 12),
      atMost('10,000 against 1,000: apply those 10', apply.large, apply.small, 12),
      atMost('10,000 against 1,000: first apply', first.large, first.small, 12),
      {
        work: '10,000 objects: peak memory of any of these',
        measured: `${megabytes} MB`,
        target: `under ${mostMegabytes} MB`,
        met: megabytes < mostMegabytes,
      },
      {
        work: '10,000 against 1,000: state writes of an apply',
        measured: `${large} against ${small}`,
        target: 'as many',
        met: large === small && !stateWrites.large.has(0),
      },
    ];
  });
}
