import { codeOf, messageOf, TransientError } from '../../model/errors.ts';

// Lockstep ships its SDK bundled, so a notice about later releases of it is nothing that a user can act on.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';

/** For each of a call's three tries. Left alone the SDK waits forever, and a hung call would outlast a lease. */
export function timeouts(requestTimeout = 10_000) {
  return { requestHandler: { connectionTimeout: 5000, requestTimeout, throwOnRequestTimeout: true } };
}

/** A server that stands in for S3 has no host name for each bucket. */
export function s3Addressing() {
  return { forcePathStyle: Boolean(process.env.AWS_ENDPOINT_URL_S3 || process.env.AWS_ENDPOINT_URL) };
}

export function isAwsError(error: unknown, ...names: string[]): boolean {
  return error instanceof Error && names.includes(error.name);
}

const badCredentials = /^(Expired|InvalidToken|InvalidAccessKey|InvalidClientToken|UnrecognizedClient)|Signature/;

function explain(error: unknown, permissions: string): string {
  const name = error instanceof Error ? error.name : '';
  // AWS's message for these can quote the signed request, session token included.
  if (badCredentials.test(name)) return `AWS refused the credentials (${name}). Renew them, or sign in again.`;

  const code = codeOf(error) ?? name;
  const cause = `${(messageOf(error) || code).replace(/\.$/, '')}${code === 'Error' ? '' : ` (${code})`}.`;
  if (name === 'CredentialsProviderError') return `${cause} Sign in to AWS, or set AWS_PROFILE.`;
  if (cause.startsWith('Region is missing')) return `${cause} Set AWS_REGION.`;
  // S3 and others pass on a refusal by KMS. More rights to those services would not fix it.
  if (/\bkms\b/i.test(cause) && !permissions.startsWith('kms:'))
    return `${cause} Data stays under the KMS key that encrypted it, so that key must be enabled and allow this identity.`;
  if (name.startsWith('AccessDenied')) return `${cause} The AWS identity in use needs ${permissions}.`;
  if (/NoSuchBucket|NotFound|DoesNotExist/.test(name)) return `${cause} Check the name, the region and the account.`;
  return `${cause} If this lasts, check the network and the resource's settings.`;
}

/** `action` completes "Could not". The SDK's error is not kept as the cause, since its fields can hold a token. */
export function awsFailure(action: string, permissions: string, error: unknown): TransientError {
  return new TransientError(`Could not ${action}: ${explain(error, permissions)}`);
}
