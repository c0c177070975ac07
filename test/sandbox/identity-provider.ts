import { randomUUID, sign } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { createServer } from 'node:https';
import { text } from 'node:stream/consumers';
import { type Certificate, listen } from './loopback.ts';

export const oidcClient = { 'client-id': 'kubernetes', 'client-secret': 'hunter2' };

interface Options {
  /** Where the client is registered to send its secret. */
  secretIn?: 'body' | 'header';
  /** A field that its answers lack. Without a new refresh token, the old one stays valid. */
  omits?: 'refresh_token' | 'id_token';
}

/** An OpenID provider that renews tokens, and takes each refresh token once. */
export async function startIdentityProvider(certificate: Certificate, { secretIn = 'body', omits }: Options = {}) {
  const encode = (part: object) => Buffer.from(JSON.stringify(part)).toString('base64url');
  function idToken(seconds: number): string {
    const iat = Math.floor(Date.now() / 1000);
    const claims = {
      iss: issuer,
      aud: oidcClient['client-id'],
      sub: 'ada',
      jti: randomUUID(),
      iat,
      exp: iat + seconds,
    };
    const signed = `${encode({ alg: 'ES256' })}.${encode(claims)}`;
    return `${signed}.${sign('sha256', Buffer.from(signed), { key: certificate.key, dsaEncoding: 'ieee-p1363' }).toString('base64url')}`;
  }

  async function answer(request: IncomingMessage): Promise<[number, object]> {
    if (request.url === '/realm/.well-known/openid-configuration')
      return [200, { issuer, token_endpoint: `${issuer}/token`, id_token_signing_alg_values_supported: ['ES256'] }];
    const form = new URLSearchParams(await text(request));
    const inHeader = atob(request.headers.authorization?.replace('Basic ', '') ?? '');
    const login = secretIn === 'header' ? inHeader : `${form.get('client_id')}:${form.get('client_secret')}`;
    if (login !== Object.values(oidcClient).join(':')) return [401, { error: 'invalid_client' }];
    const given = form.get('refresh_token');
    if (form.get('grant_type') !== 'refresh_token' || given !== provider.refreshToken)
      return [400, { error: 'invalid_grant', error_description: `${given} is not known` }];
    if (omits !== 'refresh_token') provider.refreshToken = randomUUID();
    const tokens = { id_token: idToken(provider.seconds), refresh_token: provider.refreshToken };
    provider.issued.push(tokens.id_token);
    return [200, { access_token: randomUUID(), token_type: 'Bearer', ...tokens, ...(omits && { [omits]: undefined }) }];
  }

  const { host, stop } = await listen(
    createServer(certificate, async (request, response) => {
      const [status, body] = await answer(request);
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    }),
  );
  const issuer = `https://${host}/realm`;
  const provider = { issuer, idToken, stop, refreshToken: String(randomUUID()), seconds: 3600, issued: [] as string[] };
  return provider;
}
