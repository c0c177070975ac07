import { RateLimited } from '../../functions/adapters/github/errors.ts';
import { timings } from '../../functions/config/timings.ts';
import type { Chance } from '../memory/chance.ts';
import { refusal } from '../memory/cluster/server.ts';
import { delay, fail, kill, landAfter, loseAnswer } from '../memory/faults.ts';
import { forgeWrite } from '../memory/service.ts';
import type { Call } from '../memory/worker.ts';
import { minute, type World } from './world.ts';

export interface FaultKind {
  /** Whether the fault would make a difference to this call. */
  fits(call: Call): boolean;
  /** Takes the call's place. */
  strike(call: Call, chance: Chance, world: World): Promise<unknown>;
  /** It can go on for a run of calls, or for an outage. */
  canLast?: true;
}

/** GitHub ends a request after ten seconds. Lockstep allows for a request to the cluster that takes five minutes. */
const latestLandingMs = { cluster: timings.landing, forge: 10_000, blobs: 30_000, leases: 30_000, queue: 30_000 };

const isWrite = ({ name }: Call) =>
  forgeWrite.test(name) ||
  /(cluster (write|delete)|blobs (put|delete)|leases (take|renew|release)|queue send)/.test(name);
const toCluster = ({ port }: Call) => port === 'cluster';
const toQueue = ({ port }: Call) => port === 'queue';
const isClusterWrite = (call: Call) => toCluster(call) && isWrite(call);
const any = () => true;

const injected = (code: number, headers = {}) => ({ ...refusal(code, `An injected fault gave ${code}`), headers });
const status = (code: number, { fits = toCluster, headers = {} } = {}): FaultKind => ({
  fits,
  strike: async () => injected(code, headers),
  canLast: true,
});

/** What can happen to one call of a worker. */
export const faultKinds: Record<string, FaultKind> = {
  failure: { fits: any, strike: fail, canLast: true },
  'lost answer': { fits: any, strike: loseAnswer, canLast: true },
  'late write': {
    fits: isWrite,
    strike: (call, chance) => landAfter(chance.fraction() ** 2 * latestLandingMs[call.port])(call),
  },
  // The AWS SDK repeats a request whose answer is lost.
  'repeated write': {
    fits: (call) => isWrite(call) && !['cluster', 'forge'].includes(call.port),
    strike: ({ send }) => send().then(send),
  },
  'slow call': { fits: any, strike: (call, chance) => delay(chance.between(500, 10_000))(call) },

  401: status(401),
  403: status(403),
  409: status(409, { fits: isClusterWrite }),
  429: status(429, { headers: { 'retry-after': ['2'] } }),
  500: status(500),
  503: status(503),
  'timeout after the write': { fits: isClusterWrite, strike: ({ send }) => send().then(() => injected(504)) },
  'rate limit': {
    fits: ({ port }) => port === 'forge',
    async strike(_, chance, { clock }) {
      throw new RateLimited(clock.now() + chance.between(1, 20) * minute);
    },
    canLast: true,
  },
  'late link to the pull request': {
    fits: ({ name }) => name.endsWith('mergesBetween'),
    strike({ send }, _, { repo }) {
      repo.hidePullsOfCommits();
      return send();
    },
  },

  'lost message': { fits: toQueue, strike: async () => {} },
  'late message': {
    fits: toQueue,
    async strike({ args: [messages] }, chance, { clock, lockstep }) {
      void clock.sleep(chance.between(1000, 3 * minute)).then(() => lockstep.services.queue.send(messages));
    },
  },
  'second worker': {
    fits: toQueue,
    async strike({ args: [messages] }, _, { lockstep }) {
      const copies = messages.map((each) => ({ ...each, id: `${each.id} again`, group: `${each.group} again` }));
      void lockstep.services.queue.send([...messages, ...copies]);
    },
  },

  'death before the call': { fits: any, strike: kill },
  'death after the call': { fits: isWrite, strike: ({ worker, send }) => send().finally(() => worker.kill()) },
  'freeze before the call': {
    fits: any,
    async strike({ worker, send }, chance, { clock }) {
      const ms = chance.between(1000, 4 * minute);
      worker.freeze(ms);
      await clock.sleep(ms);
      return worker.ended.signal.aborted ? undefined : send();
    },
  },
  restart: { fits: any, strike: async (_call, _chance, { lockstep }) => lockstep.restart() },
};
