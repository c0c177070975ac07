import { verify } from 'node:crypto';
import { permissionOf } from './people.ts';
import { type App, type Permissions, Refusal, type Repo, serverTime, type Token, type World } from './world.ts';

const LEVELS = ['none', 'read', 'write', 'admin'];
const LONGEST_JWT_SECONDS = 600;

export type Caller = { kind: 'anonymous' | 'app' | 'installation' | 'user'; login?: string; app?: App; token?: Token };

export function identify(world: World, authorization = ''): Caller {
  const [scheme, credential] = authorization.split(' ');
  if (!credential) return { kind: 'anonymous' };
  if (world.userTokens.has(credential)) return { kind: 'user', login: world.userTokens.get(credential) };
  const token = world.tokens.get(credential);
  if (token && token.usableAt <= Date.now() && token.expiresAt > Date.now()) {
    const { app } = token.installation;
    return { kind: 'installation', login: `${app.slug}[bot]`, app, token };
  }
  if (scheme.toLowerCase() !== 'bearer' || !credential.startsWith('ey')) throw new Refusal(401, 'Bad credentials');
  return { kind: 'app', app: signerOf(world, credential) };
}

function signerOf(world: World, jwt: string) {
  const [header, claims, signature = ''] = jwt.split('.');
  const { iss, iat, exp } = decode(claims);
  const app = world.apps.find(({ id }) => String(id) === String(iss));
  const signed = Buffer.from(`${header}.${claims}`);
  if (!app || decode(header).alg !== 'RS256' || !verify('sha256', signed, app.privateKey, fromBase64(signature))) {
    throw new Refusal(401, 'A JSON web token could not be decoded');
  }
  const now = serverTime(world) / 1000;
  if (!Number.isInteger(iat) || iat > now) throw new Refusal(401, "The 'iat' claim must be a time in the past");
  if (!Number.isInteger(exp) || exp <= now) throw new Refusal(401, "The 'exp' claim must be a time in the future");
  if (exp > now + LONGEST_JWT_SECONDS) throw new Refusal(401, "The 'exp' claim is too far in the future");
  return app;
}

const fromBase64 = (text: string) => Buffer.from(text, 'base64url');

function decode(part: string) {
  try {
    return JSON.parse(fromBase64(part).toString());
  } catch {
    return {};
  }
}

export const grants = (permissions: Permissions, name: string, level: string) =>
  LEVELS.indexOf(permissions[name] ?? 'none') >= LEVELS.indexOf(level);

export function canSee({ token, login }: Caller, repo: Repo) {
  if (!token) return permissionOf(repo, login) !== 'none';
  return token.installation.repositories.has(repo) && (token.only?.includes(repo) ?? true);
}

/** `needs` is a permission and its level, such as `checks:write`. */
export function demand({ token, login }: Caller, repo: Repo, needs: string) {
  const [name, level] = needs.split(':');
  const permissions = token ? { metadata: 'read', ...token.permissions } : { [name]: permissionOf(repo, login) };
  if (grants(permissions, name, level)) return;
  const headers = { 'x-accepted-github-permissions': `${name}=${level}` };
  throw new Refusal(403, `Resource not accessible by ${token ? 'integration' : 'personal access token'}`, headers);
}
