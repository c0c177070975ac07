import { RateLimited } from '../../functions/adapters/github/errors.ts';
import { timings } from '../../functions/config/timings.ts';
import type { Chance } from '../memory/chance.ts';
import { refusal } from '../memory/cluster/server.ts';
import { delay, fail, landAfter, loseAnswer } from '../memory/faults.ts';
import { forgeWrite } from '../memory/service.ts';
import type { Call, Fault } from '../memory/worker.ts';
import { minute, type World } from './world.ts';

export interface FaultKind {
  /** Whether the fault would make a difference to this call. */
  fits(call: Call): boolean;
  make(chance: Chance, world: World): Fault;
  /** It can go on for a run of calls, or for an outage. */
  canLast?: true;
}

/** GitHub ends a request after ten seconds. Lockstep allows for a request to the cluster that takes five minutes. */
const latestLandingMs = { cluster: timings.landing, forge: 10_000, blobs: 30_000, leases: 30_000, queue: 30_000 };

const isWrite = ({ name }: Call) =>
  forgeWrite.test(name) ||
  /(cluster (write|delete)|blobs (put|delete)|leases (take|renew|release)|queue send)/.test(name);
const toPort = (port: Call['port']) => (call: Call) => call.port === port;
const any = () => true;

const status = (code: number, headers = {}): FaultKind => ({
  fits: code === 409 ? (call) => call.port === 'cluster' && isWrite(call) : toPort('cluster'),
  make: () => async () => ({ ...refusal(code, `An injected fault gave ${code}`), headers }),
  canLast: true,
});

const onMessages = (
  change: (messages, resend: (messages) => Promise<void>, chance: Chance, world: World) => unknown,
): FaultKind => ({
  fits: toPort('queue'),
  make:
    (chance, world) =>
    async ({ args }) =>
      void change(args[0], (messages) => world.lockstep.services.queue.send(messages), chance, world),
});

/** What can happen to one call of a worker. */
export const faultKinds: Record<string, FaultKind> = {
  failure: { fits: any, make: () => fail, canLast: true },
  'lost answer': { fits: any, make: () => loseAnswer, canLast: true },
  'late write': {
    fits: isWrite,
    make: (chance) => (call) => landAfter(chance.fraction() ** 2 * latestLandingMs[call.port])(call),
  },
  // The AWS SDK repeats a request whose answer is lost.
  'repeated write': {
    fits: (call) => isWrite(call) && !['cluster', 'forge'].includes(call.port),
    make:
      () =>
      ({ send }) =>
        send().then(send),
  },
  'slow call': { fits: any, make: (chance) => delay(chance.between(500, 10_000)) },

  401: status(401),
  403: status(403),
  409: status(409),
  429: status(429, { 'retry-after': ['2'] }),
  500: status(500),
  503: status(503),
  'timeout after the write': {
    fits: (call) => call.port === 'cluster' && isWrite(call),
    make:
      () =>
      ({ send }) =>
        send().then(() => refusal(504, 'An injected fault gave 504')),
  },
  'rate limit': {
    fits: toPort('forge'),
    make:
      (chance, { clock }) =>
      async () => {
        throw new RateLimited(clock.now() + chance.between(1, 20) * minute);
      },
    canLast: true,
  },
  'late link to the pull request': {
    fits: ({ name }) => name.endsWith('mergesBetween'),
    make:
      (_, { repo }) =>
      ({ send }) => {
        repo.hidePullsOfCommits();
        return send();
      },
  },

  'lost message': onMessages(() => {}),
  'late message': onMessages((messages, send, chance, { clock }) =>
    clock.sleep(chance.between(1000, 3 * minute)).then(() => send(messages)),
  ),
  'second worker': onMessages((messages, send) =>
    send([...messages, ...messages.map((each) => ({ ...each, id: `${each.id} again`, group: `${each.group} again` }))]),
  ),

  'death before the call': {
    fits: any,
    make:
      () =>
      async ({ worker }) =>
        worker.kill(),
  },
  'death after the call': {
    fits: isWrite,
    make:
      () =>
      ({ worker, send }) =>
        send().finally(() => worker.kill()),
  },
  'freeze before the call': {
    fits: any,
    make:
      (chance, { clock }) =>
      async ({ worker, send }) => {
        const ms = chance.between(1000, 4 * minute);
        worker.freeze(ms);
        await clock.sleep(ms);
        return worker.ended.signal.aborted ? undefined : send();
      },
  },
  restart: {
    fits: any,
    make:
      (_, { lockstep }) =>
      async () =>
        lockstep.restart(),
  },
};
