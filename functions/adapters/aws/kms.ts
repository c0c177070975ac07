import { DecryptCommand, KMSClient } from '@aws-sdk/client-kms';
import { InputError } from '../../model/errors.ts';
import { remember } from '../../model/remember.ts';
import { awsFailure, isAwsError, timeouts } from './client.ts';

/** The file names a key that cannot open it, which no retry changes. */
const wrongKey = [
  'AccessDeniedException',
  'IncorrectKeyException',
  'InvalidCiphertextException',
  'InvalidKeyUsageException',
  'NotFoundException',
  'DisabledException',
  'KMSInvalidStateException',
];

const clients = new Map<string, KMSClient>();

/** Naming the key makes KMS refuse what was encrypted with any other that the same identity may use. */
export async function kmsDecrypt(arn: string, base64: string, context?: Record<string, string>) {
  const region = arn.split(':')[3] ?? '';
  try {
    const client = remember(clients, region, () => new KMSClient({ ...timeouts(), region }));
    const request = { KeyId: arn, CiphertextBlob: Buffer.from(base64, 'base64'), EncryptionContext: context };
    return (await client.send(new DecryptCommand(request))).Plaintext;
  } catch (error) {
    const failure = awsFailure(`decrypt with ${arn}`, 'kms:Decrypt', error);
    throw isAwsError(error, ...wrongKey) ? new InputError(failure.message) : failure;
  }
}
