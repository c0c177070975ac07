import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { userJson } from './people.ts';
import { installationJson, repoJson } from './shapes.ts';
import { type App, type Installation, installationsOn, nextId, ownerOf, type Repo, type World } from './world.ts';

export const randomSecret = () => randomBytes(20).toString('hex');

export const newPrivateKey = () =>
  generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ type: 'pkcs1', format: 'pem' }).toString();

// Keys are slow to make, and need to differ only among the Apps of one GitHub.
const keys: string[] = [];

export function createApp(world: World, settings: Pick<App, 'slug' | 'permissions' | 'events' | 'hookUrl'>): App {
  keys[world.apps.length] ??= newPrivateKey();
  const app = { ...settings, id: nextId(), privateKey: keys[world.apps.length], webhookSecret: randomSecret() };
  world.apps.push(app);
  return app;
}

export const installationOf = (repo: Repo, app: App) => installationsOn(repo).find((each) => each.app === app);

export function install(repo: Repo, app: App) {
  const { installations } = repo.world;
  const existing = installations.find((each) => each.app === app && each.owner === ownerOf(repo));
  if (existing) {
    existing.repositories.add(repo);
    announceSelection(repo, existing, 'added');
    return;
  }
  const installation = { id: nextId(), app, owner: ownerOf(repo), repositories: new Set([repo]) };
  installations.push(installation);
  tell(repo, installation, 'installation', { action: 'created', repositories: [repoJson(repo)] });
}

export function uninstall(repo: Repo, app: App) {
  const installation = installationOf(repo, app);
  installation.repositories.delete(repo);
  announceSelection(repo, installation, 'removed');
}

function announceSelection(repo: Repo, installation: Installation, action: 'added' | 'removed') {
  const fields = { action, repository_selection: 'selected', [`repositories_${action}`]: [repoJson(repo)] };
  tell(repo, installation, 'installation_repositories', fields);
}

function tell({ world }: Repo, installation: Installation, event: string, fields: object) {
  const context = { installation: installationJson(installation), sender: userJson('admin') };
  world.webhooks.send(installation.app, event, { ...fields, ...context });
}
