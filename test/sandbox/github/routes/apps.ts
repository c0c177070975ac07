import { installationOf, randomSecret } from '../apps.ts';
import { grants } from '../auth.ts';
import { route } from '../route.ts';
import { appJson, installationJson, repoJson } from '../shapes.ts';
import { type App, found, type Installation, permissionsOf, Refusal, timestamp } from '../world.ts';

const TOKEN_LIFE_MS = 3_600_000;

const hookJson = (app: App) => ({ url: app.hookUrl, content_type: 'json', secret: '********', insecure_ssl: '0' });

export const appRoutes = [
  route('GET /app', 'jwt', ({ world, caller }) => ({ json: appJson(world, caller.app) })),

  route('GET /repos/{owner}/{repo}/installation', 'jwt', ({ repo, caller }) => ({
    json: installationJson(found(installationOf(repo, caller.app))),
  })),

  route(
    'POST /app/installations/{installation_id}/access_tokens',
    'jwt',
    ({ world, caller: { app }, params, body }) => {
      const id = Number(params.installation_id);
      const installation = found(world.installations.find((each) => each.id === id && each.app === app));
      const { permissions = permissionsOf(installation) } = body;
      const granted = { metadata: 'read', ...permissionsOf(installation) };
      if (!Object.entries<string>(permissions).every(([name, level]) => grants(granted, name, level))) {
        throw new Refusal(422, 'The permissions requested are not granted to this installation.');
      }
      const only = narrowedRepositories(installation, body);
      const token = `ghs_${app.id}_${randomSecret()}.${randomSecret()}.${randomSecret()}`;
      const expiresAt = Date.now() + TOKEN_LIFE_MS;
      world.tokens.set(token, {
        installation,
        permissions,
        only,
        usableAt: Date.now() + world.limits.tokenLagMs,
        expiresAt,
      });
      const scope = { permissions, repository_selection: 'selected', repositories: only?.map(repoJson) };
      return { status: 201, json: { token, expires_at: timestamp(expiresAt), ...scope } };
    },
  ),

  route('GET /app/hook/config', 'jwt', ({ caller }) => ({ json: hookJson(caller.app) })),

  route('PATCH /app/hook/config', 'jwt', ({ caller: { app }, body }) => {
    app.hookUrl = body.url ?? app.hookUrl;
    app.webhookSecret = body.secret ?? app.webhookSecret;
    return { json: hookJson(app) };
  }),

  route('POST /app-manifests/{code}/conversions', 'nothing', ({ world, params }) => {
    const app = found(world.manifestCodes.get(params.code));
    world.manifestCodes.delete(params.code);
    return { status: 201, json: { ...appJson(world, app), pem: app.privateKey, webhook_secret: app.webhookSecret } };
  }),
];

function narrowedRepositories(installation: Installation, { repositories = [], repository_ids = [] }) {
  const only = [...repositories, ...repository_ids].map((wanted) =>
    [...installation.repositories].find((repo) => repo.id === wanted || repoJson(repo).name === wanted),
  );
  if (only.includes(undefined)) throw new Refusal(422, 'A repository is not accessible to this installation.');
  return only.length > 0 ? only : undefined;
}
