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
    const { url } = (await registration.hook()) ?? {};
    // An App with no webhook can subscribe to no event.
    const events = webhookUrl || url ? appNeeds.events : [];
    const inspect = (repository: RepositoryConfig) =>
      inspectRepository(services, registration, app, repository, needsOf([repository], events));
    ofRepositories = await pMap(repositories, inspect, { concurrency: 4 });
    const hook = webhookUrl ? [checkHook(url, webhookUrl)] : [];
    return [ok(`GitHub accepts the key of ${app.slug}.`), ...checkGrants(app, needsOf(repositories, events)), ...hook];
  });
  return [...ofApp, ...ofRepositories.flat()];
}

function needsOf(repositories: RepositoryConfig[], events: readonly string[]): Grants {
  const permissions = { ...appNeeds.permissions, ...(listsTeams({ repositories }) && teamPermissions) };
  return { permissions, events: [...events] };
}

function checkGrants(app: Grants, { permissions: needed, events }: Grants): Diagnosis[] {
  const missing = lacking(app, { permissions: appNeeds.permissions, events });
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

function lacking({ permissions, events }: Grants, needed: Grants): string[] {
  return [
    ...Object.entries(needed.permissions)
      .filter(([name, level]) => levels.indexOf(permissions[name] ?? 'none') < levels.indexOf(level))
      .map(([name, level]) => `the permission ${name}: ${level}`),
    ...needed.events.filter((event) => !events.includes(event)).map((event) => `the event ${event}`),
  ];
}

function checkHook(url: string | undefined, webhookUrl: string): Diagnosis {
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
  needed: Grants,
): Promise<Finding[]> {
  const { name, branch } = repository;
  const subject = `Repository ${name}`;
  const installed = await examine(subject, () => checkInstallation(registration, app, name, needed));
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

async function checkInstallation(registration: Registration, app: App, repository: string, needed: Grants) {
  const page = `${app.html_url}/installations/new`;
  const installation = await registration.installationOn(repository);
  if (!installation) return failed(`The App is not installed there. Correct the name, or install it at ${page}`);
  if (installation.suspended_at) return failed(`The App is suspended there. Unsuspend it at ${page}`);
  const unaccepted = lacking(installation, needed).filter((need) => !lacking(app, needed).includes(need));
  if (unaccepted.length > 0) return failed(`Its owner has not accepted ${unaccepted.join(', ')}. Do so at ${page}`);
  return ok('The App is installed.');
}
