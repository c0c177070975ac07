import { createHmac } from 'node:crypto';
import { appNeeds } from '../../functions/adapters/github/app.ts';
import { type Grants, Registration } from '../../functions/adapters/github/registration.ts';
import { proxiedFetch } from '../../functions/adapters/network/fetch.ts';
import type { OperatorConfig } from '../../functions/config/operator.ts';
import { messageOf } from '../../functions/model/errors.ts';
import { type Diagnosis, examine, type Finding, failed, ok, warning } from '../../functions/model/finding.ts';
import type { Vault } from './vault.ts';

const levels = ['read', 'write', 'admin'];

/** The App, and its installation on each repository. */
export async function checkApp(vault: Vault, config: OperatorConfig, webhookUrl: string): Promise<Finding[]> {
  let installations: Promise<Finding[]>[] = [];
  const findings = await examine('GitHub App', async () => {
    const credentials = await vault.readApp();
    if (!credentials) return failed('There is none yet. Run lockstep setup.');
    const registration = new Registration(config.github.apiUrl, credentials);
    const app = await registration.describe();
    if (!app) {
      return failed(
        `GitHub refuses the key of App ${credentials.appId}. Generate one in the App's settings, and store it with lockstep setup --private-key-file FILE.`,
      );
    }
    installations = config.repositories.map(({ name }) =>
      examine(`Repository ${name}`, () => checkInstallation(registration, name, app)),
    );
    return [ok(`GitHub accepts the key of ${app.slug}.`), checkGrants(app), await checkHook(registration, webhookUrl)];
  });
  return [...findings, ...(await Promise.all(installations)).flat()];
}

function checkGrants(app: Grants): Diagnosis {
  const settings = "under Permissions & events in the App's settings";
  const missing = lacking(app);
  if (missing.length > 0) return failed(`It lacks ${missing.join(', ')}. Add that ${settings}.`);
  const needed: Record<string, string> = appNeeds.permissions;
  const spare = Object.entries(app.permissions).filter(([name, level]) => needed[name] !== level);
  if (spare.length === 0) return ok('It has the permissions and events that Lockstep needs.');
  return warning(`Lockstep does not need ${spare.map((pair) => pair.join(': ')).join(', ')}. Lower that ${settings}.`);
}

function lacking({ permissions, events }: Grants): string[] {
  return [
    ...Object.entries(appNeeds.permissions)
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

async function checkInstallation(registration: Registration, name: string, app: Grants & { html_url: string }) {
  const page = `${app.html_url}/installations/new`;
  const installation = await registration.installationOn(name);
  if (!installation) return failed(`The App is not installed there. Correct the name, or install it at ${page}`);
  if (installation.suspended_at) return failed(`The App is suspended there. Unsuspend it at ${page}`);
  const unaccepted = lacking(installation).filter((need) => !lacking(app).includes(need));
  if (unaccepted.length > 0) return failed(`Its owner has not accepted ${unaccepted.join(', ')}. Do so at ${page}`);
  return ok('The App is installed.');
}

/** Sends what GitHub sends to a new webhook, which sets nothing off. */
export async function checkWebhook(vault: Vault, url: string): Promise<Diagnosis> {
  const secret = await vault.readWebhookSecret();
  if (!secret) return failed('It has no secret, so it refuses every delivery. Run lockstep setup.');
  const body = '{}';
  const signature = `sha256=${createHmac('sha256', secret).update(body).digest('hex')}`;
  const headers = { 'content-type': 'application/json', 'x-github-event': 'ping', 'x-hub-signature-256': signature };
  try {
    const { status } = await proxiedFetch(url, { method: 'POST', headers, body, signal: AbortSignal.timeout(10_000) });
    if (status === 202) return ok('It accepts a ping that is signed with the stored secret.');
    if (status === 401) return failed('It refuses the stored secret. If that has just changed, try again in a minute.');
    return failed(`${url} answers a signed ping with status ${status}. See the log of the webhook function.`);
  } catch (error) {
    return failed(`${url} did not answer: ${messageOf(error)}. Check this machine's network, and the function's log.`);
  }
}
