import { expect, test } from 'vitest';
import { s3Blobs } from '../../../functions/adapters/aws/blobs.ts';

test('an AWS client that was given no endpoint fails before it connects', async () => {
  expect(process.env.AWS_ENDPOINT_URL).toBe('no-endpoint-was-set');
  await expect(s3Blobs('bucket').get('key')).rejects.toThrow(/not a valid URI|Invalid URL/);
});
