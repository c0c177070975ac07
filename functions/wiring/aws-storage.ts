import { s3Blobs } from '../adapters/aws/blobs.ts';
import { dynamoLeases } from '../adapters/aws/leases.ts';
import { systemClock } from '../adapters/local/clock.ts';
import type { Storage } from '../store/store.ts';

export function awsStorage(bucket: string, table: string): Storage {
  return {
    blobs: s3Blobs(bucket),
    leases: dynamoLeases(table),
    clock: systemClock,
    locate: (key) => `s3://${bucket}/${key}`,
    urlOf: (prefix) => `s3://${bucket}/${prefix.replace(/\/$/, '')}?table=${table}`,
  };
}
