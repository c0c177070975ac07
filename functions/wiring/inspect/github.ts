import pMap from 'p-map';
import { type AppCredentials, appNeeds, teamPermissions } from '../../adapters/github/app.ts';
import { type Grants, Registration } from '../../adapters/github/registration.ts';
import { listsTeams, type RepositoryConfig } from '../../config/operator.ts';
import type { Services } from '../../controller/services.ts';
import { type Diagnosis, examine, type Finding, failed, ok, warning } from '../../model/finding.ts';
import { prefixOfRepository, Store } from '../../store/store.ts';
import { checkState } from './storage.ts';

export type GitHubInspector = Pick<Services, 'config' | 'forge' | 'storage'> & { app(): Promise<AppCredentials> };
type App = Grants & { html_url: string };
type Permissions = Record<string, string>;

const levels = ['read', 'write', 'admin'];
const settings = "under Permissions & events in the App's settings";
const upgradeForTeams =
  'A team is listed under approvers, and the App lacks the organization permission members: read, so no approval counts for that team. ' +
  `Set Organization permissions > Members to Read-only ${settings}. An owner of the organization must then accept that on the App's installation.`;

/** The App, and on each repository its installation, the branch and the stored state. */
export async function inspectGitHub(services: GitHubInspector, webhookUrl?: string): Promise<Finding[]> {
  const { github, repositories } = services.config;
  let ofRepositories: Finding[][] = [];
  const ofApp = await examine('GitHub App', async () => {
    const credentials = await services.app();
    const registration = new Registration(github.apiUrl, credentials);
    const app = await registration.describe();
    if (!app) {
      return failed(
        `GitHub refuses the key of App ${credentials.appId}. Generate one in the App's settings, and store it with lockstep setup --private-key-file FILE.`,
      );
    }
    const inspect = (repository: RepositoryConfig) => inspectRepository(services, registration, app, repository);
    ofRepositories = await pMap(repositories, inspect, { concurrency: 4 });
    const hook = webhookUrl ? [await checkHook(registration, webhookUrl)] : [];
    return [ok(`GitHub accepts the key of ${app.slug}.`), ...checkGrants(app, repositories), ...hook];
  });
  return [...ofApp, ...ofRepositories.flat()];
}

function permissionsFor(repositories: RepositoryConfig[]): Permissions {
  return { ...appNeeds.permissions, ...(listsTeams({ repositories }) && teamPermissions) };
}

function checkGrants(app: Grants, repositories: RepositoryConfig[]): Diagnosis[] {
  const needed = permissionsFor(repositories);
  const missing = lacking(app, appNeeds.permissions);
  const failures = [
    ...(missing.length > 0 ? [failed(`It lacks ${missing.join(', ')}. Add that ${settings}.`)] : []),
    ...(needed.members && !app.permissions.members ? [failed(upgradeForTeams)] : []),
  ];
  if (failures.length > 0) return failures;
  const spare = Object.entries(app.permissions).filter(([name, level]) => needed[name] !== level);
  if (spare.length === 0) return [ok('It has the permissions and events that Lockstep needs.')];
  return [
    warning(`Lockstep does not need ${spare.map((pair) => pair.join(': ')).join(', ')}. Lower that ${settings}.`),
  ];
}

function lacking({ permissions, events }: Grants, needed: Permissions): string[] {
  return [
    ...Object.entries(needed)
      .filter(([name, level]) => levels.indexOf(permissions[name] ?? 'none') < levels.indexOf(level))
      .map(([name, level]) => `the permission ${name}: ${level}`),
    ...appNeeds.events.filter((event) => !events.includes(event)).map((event) => `the event ${event}`),
  ];
}

async function checkHook(registration: Registration, webhookUrl: string): Promise<Diagnosis> {
  const { url } = (await registration.hook()) ?? {};
  if (url?.replace(/\/$/, '') === webhookUrl.replace(/\/$/, '')) return ok('Its webhooks go to this deployment.');
  return failed(
    `Its webhooks go ${url ? `to ${url}` : 'nowhere'}. In its settings, make the webhook active at ${webhookUrl}`,
  );
}

async function inspectRepository(
  { forge, storage }: GitHubInspector,
  registration: Registration,
  app: App,
  repository: RepositoryConfig,
): Promise<Finding[]> {
  const { name, branch } = repository;
  const subject = `Repository ${name}`;
  const installed = await examine(subject, () => checkInstallation(registration, app, repository));
  if (installed.some(({ status }) => status === 'failed')) return installed;

  const ofBranch = await examine(subject, async () => {
    const repo = await forge.repository(name);
    const tip = await repo.branchTip(branch);
    if (tip && repo.name.toLowerCase() !== name.toLowerCase()) {
      return warning(
        `It is now named ${repo.name}, so its webhooks are dropped and Lockstep reacts up to a minute late. Change the name in Lockstep's configuration.`,
      );
    }
    if (tip) return ok(`The branch ${branch} is at ${tip.slice(0, 7)}.`);
    return failed(
      `It has no branch ${branch}, so nothing is planned or applied. Push that branch, or set this repository's branch in Lockstep's configuration.`,
    );
  });
  const ofState = await examine(subject, async () =>
    checkState(new Store(storage, prefixOfRepository((await forge.repository(name)).id))),
  );
  return [...installed, ...ofBranch, ...ofState];
}

async function checkInstallation(registration: Registration, app: App, repository: RepositoryConfig) {
  const page = `${app.html_url}/installations/new`;
  const installation = await registration.installationOn(repository.name);
  if (!installation) return failed(`The App is not installed there. Correct the name, or install it at ${page}`);
  if (installation.suspended_at) return failed(`The App is suspended there. Unsuspend it at ${page}`);
  const needed = permissionsFor([repository]);
  const unaccepted = lacking(installation, needed).filter((need) => !lacking(app, needed).includes(need));
  if (unaccepted.length > 0) return failed(`Its owner has not accepted ${unaccepted.join(', ')}. Do so at ${page}`);
  return ok('The App is installed.');
}
