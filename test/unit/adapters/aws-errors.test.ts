import { expect, test } from 'vitest';
import { awsFailure } from '../../../functions/adapters/aws/client.ts';

const denied = 'The role is not authorized to perform: kms:Decrypt on the key';

test.for([
  ['AccessDenied', denied, 's3:GetObject', 'that key must be enabled'],
  ['KMS.DisabledException', 'The key is disabled.', 's3:GetObject', 'that key must be enabled'],
  ['AccessDenied', 'Access Denied', 's3:GetObject', 'needs s3:GetObject'],
  ['AccessDeniedException', denied, 'kms:Decrypt', 'needs kms:Decrypt'],
])('%s (%s) on %s is explained by: %s', ([name, message, permissions, remedy]) => {
  expect(awsFailure('read', permissions, Object.assign(new Error(message), { name })).message).toContain(remedy);
});
