import { join, resolve } from 'node:path';
import { folderBlobs } from '../adapters/local/blobs.ts';
import { systemClock } from '../adapters/local/clock.ts';
import { blobLeases } from '../adapters/local/leases.ts';
import { InputError } from '../model/errors.ts';
import type { Storage } from '../store/store.ts';

/** What a --state value names: a folder, or s3://BUCKET/PREFIX?table=TABLE. `prefix` is empty or ends in a slash. */
export async function openStorage(location: string): Promise<{ storage: Storage; prefix: string }> {
  if (!/^\w+:\/\//.test(location)) return { storage: folderStorage(resolve(location)), prefix: '' };
  const [, bucket, path = '', table] = /^s3:\/\/([^/?]+)\/?([^?]*)\?table=([\w.-]+)$/.exec(location) ?? [];
  if (!bucket || !table) throw new InputError(`--state ${location}: give a folder, or s3://BUCKET/PREFIX?table=TABLE.`);
  // Loaded only now, so that a state folder does not pay for the AWS SDK.
  const { awsStorage } = await import('./aws-storage.ts');
  return { storage: awsStorage(bucket, table), prefix: path.replace(/([^/])$/, '$1/') };
}

function folderStorage(folder: string): Storage {
  const blobs = folderBlobs(folder);
  const locate = (key: string) => join(folder, key);
  return { blobs, leases: blobLeases(blobs), clock: systemClock, locate, urlOf: (prefix) => resolve(locate(prefix)) };
}
