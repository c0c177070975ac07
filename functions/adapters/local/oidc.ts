import { OpenIDConnectAuth } from '@kubernetes/client-node/dist/oidc_auth.js';
import * as openid from 'openid-client';
import { codeOf, messageOf, TransientError } from '../../model/errors.ts';
import type { OidcSettings } from '../cluster/kubeconfig-format.ts';
import { proxiedFetch } from '../network/fetch.ts';
import { editProvider, type UserPlace } from './kubeconfig-edit.ts';

// The client library's own renewal fails before it connects, and ignores the client's secret and the provider's
// authority. So the grant is made with openid-client, which that renewal is built on.

/** As in kubectl, a token this close to its end counts as expired. */
const marginMs = 10_000;
const timeoutSeconds = 10;

/** The user's ID token. An expired one is renewed and stored, since the provider may end the old refresh token. */
export async function oidcToken(
  config: OidcSettings,
  place: UserPlace,
): Promise<{ token: string; expiresAt?: number }> {
  const failure = (what: string) => new TransientError(`User "${place.name}" of the kubeconfig ${place.file} ${what}`);
  const token = isFresh(config) ? config['id-token'] : await renew(config, place, failure);
  if (token) return { token, expiresAt: expiryOf(token) };
  throw failure('got no id-token from its identity provider. Sign in again, with the scope openid.');
}

async function renew(config: OidcSettings, place: UserPlace, failure: (what: string) => Error) {
  const { 'idp-issuer-url': issuer, 'client-id': clientId } = config;
  const signedOut = () =>
    failure(
      'has no valid id-token, and needs a refresh-token, client-id and idp-issuer-url to get one. Sign in again.',
    );
  if (!issuer || !clientId || !config['refresh-token']) throw signedOut();
  const refused = (error: unknown): never => {
    throw failure(`could not renew its token at ${issuer}: ${explain(error)}`);
  };

  // An unreachable provider shows here, before the file is locked.
  const grant = await discover(issuer, clientId, config).catch(refused);
  const renewed = await editProvider(place, async (stored) => {
    // Another context or process may have spent the refresh token meanwhile.
    if (isFresh(stored)) return undefined;
    const spent = stored['refresh-token'];
    if (!spent) throw signedOut();
    const answer = await grant(spent).catch(refused);
    return { 'refresh-token': answer.refresh_token ?? spent, ...(answer.id_token && { 'id-token': answer.id_token }) };
  });
  return renewed['id-token'] === config['id-token'] ? undefined : renewed['id-token'];
}

async function discover(issuer: string, clientId: string, config: OidcSettings) {
  const { 'client-secret': secret, 'idp-certificate-authority-data': authority } = config;
  const ca = authority && Buffer.from(authority, 'base64').toString();
  const options = {
    timeout: timeoutSeconds,
    [openid.customFetch]: ((url, init) => proxiedFetch(url, init, ca)) satisfies openid.CustomFetch,
  };
  // The API server judges the token's times. Refusing it here would lose the refresh token that came with it.
  const client = { client_secret: secret, [openid.clockTolerance]: Number.MAX_SAFE_INTEGER };
  const address = new URL(`${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`);
  const provider = await openid.discovery(address, clientId, client, undefined, options);

  return (refreshToken: string) =>
    openid.refreshTokenGrant(provider, refreshToken).catch((error) => {
      // A client is registered to send its secret in the body or in a header. Like kubectl, try both.
      if (!secret || !isClientRefused(error)) throw error;
      const basic = new openid.Configuration(provider.serverMetadata(), clientId, client, openid.ClientSecretBasic());
      return openid.refreshTokenGrant(Object.assign(basic, options), refreshToken);
    });
}

function isClientRefused(error: unknown): boolean {
  if (error instanceof openid.ResponseBodyError) return error.error === 'invalid_client';
  return error instanceof openid.WWWAuthenticateChallengeError;
}

/** The provider's own description is left out, because it can quote the refresh token. */
function explain(error: unknown): string {
  if (isClientRefused(error)) return 'it refuses the client. Correct client-id and client-secret.';
  if (error instanceof openid.ResponseBodyError)
    return `it answered ${/^[a-z_]+$/.test(error.error) ? error.error : error.status}. Sign in again.`;
  const cause = (error instanceof Error && codeOf(error.cause)) || messageOf(error);
  return `${cause}. Check idp-issuer-url, its certificate authority and the network.`;
}

function isFresh({ 'id-token': token }: OidcSettings): boolean {
  return token !== undefined && (expiryOf(token) ?? Number.POSITIVE_INFINITY) > Date.now() + marginMs;
}

/** Undefined for a token that does not say, which is left for the API server to judge. */
function expiryOf(token: string): number | undefined {
  try {
    return OpenIDConnectAuth.expirationFromToken(token) * 1000 || undefined;
  } catch {
    return undefined;
  }
}
