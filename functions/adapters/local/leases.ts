import * as z from 'zod';
import type { Blobs } from '../../ports/blobs.ts';
import type { LeaseRecord, Leases } from '../../ports/leases.ts';

const leaseRecord = z.object({ holderId: z.string(), holderName: z.string(), expiresAt: z.number() });

/** A released lease is an empty blob. A damaged one is free too: conditional writes, not the lease, protect state. */
function parse(text = ''): LeaseRecord | undefined {
  try {
    return leaseRecord.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

/** Keeps the lease KEY in the blob KEY.lease. */
export function blobLeases(blobs: Blobs): Leases {
  const blobOf = (key: string) => `${key}.lease`;

  async function replaceIf(key: string, next: LeaseRecord | undefined, allows: (held?: LeaseRecord) => boolean) {
    for (;;) {
      const blob = await blobs.get(blobOf(key));
      if (!allows(parse(blob?.text))) return false;
      if (await blobs.put(blobOf(key), next ? JSON.stringify(next) : '', { ifTag: blob?.tag ?? null })) return true;
    }
  }

  return {
    take: (key, record, expiredBefore) =>
      replaceIf(key, record, (held) => !held || held.expiresAt < expiredBefore || held.holderId === record.holderId),
    renew: (key, record) => replaceIf(key, record, (held) => held?.holderId === record.holderId),
    async release(key, holderId) {
      await replaceIf(key, undefined, (held) => held?.holderId === holderId);
    },
    read: async (key) => parse((await blobs.get(blobOf(key)))?.text),
  };
}
