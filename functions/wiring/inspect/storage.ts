import { randomUUID } from 'node:crypto';
import pMap from 'p-map';
import { type Diagnosis, failed, ok } from '../../model/finding.ts';
import type { Blobs } from '../../ports/blobs.ts';
import type { Leases } from '../../ports/leases.ts';
import { count } from '../../report/text.ts';
import type { Store } from '../../store/store.ts';

/** Every function may write a repository's schedule, so this takes no right of its own. No repository has this id. */
const trialKey = () => `repositories/doctor/due/${randomUUID()}`;

export async function checkConditionalWrites(blobs: Blobs): Promise<Diagnosis> {
  const key = trialKey();
  const write = (text: string, ifTag?: string | null) => blobs.put(key, text, { ifTag, expires: true });
  const first = await write('first', null);
  try {
    const isSound =
      first &&
      (await write('second', first)) &&
      !(await write('stale', first)) &&
      !(await write('again', null)) &&
      (await blobs.get(key))?.text === 'second';
    if (isSound) return ok('It can be written and read, and refuses a write whose condition does not hold.');
    return failed(
      'It does not honour If-Match and If-None-Match, so state is not safe. Remove any proxy in front of it.',
    );
  } finally {
    await blobs.delete(key);
  }
}

export async function checkLeases(leases: Leases): Promise<Diagnosis> {
  const key = trialKey();
  const take = (holderId: string) => leases.take(key, { holderId, holderName: 'doctor', expiresAt: Date.now() }, 0);
  const isSound = (await take('first')) && !(await take('second')) && (await leases.read(key))?.holderId === 'first';
  await leases.release(key, 'first');
  if (isSound) return ok('It gives a lease to one holder at a time.');
  return failed('It does not honour conditions, so two runs could apply one stack. Remove any proxy in front of it.');
}

/** A new document can be readable while older ones are not, because each stays under the KMS key that encrypted it. */
export async function checkState({ states, branch }: Store): Promise<Diagnosis> {
  const [names] = await Promise.all([states.names(), branch.read()]);
  await pMap(names, async (name) => void (await states.read(name)), { concurrency: 4 });
  return ok(`The state of ${count(names.length, 'stack')} can be read.`);
}
