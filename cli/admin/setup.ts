import { randomBytes } from 'node:crypto';
import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { AppCredentials } from '../../functions/adapters/github/app.ts';
import { isPerson, manifestForm, Registration, redeemCode } from '../../functions/adapters/github/registration.ts';
import { systemClock } from '../../functions/adapters/local/clock.ts';
import { listsTeams, type OperatorConfig } from '../../functions/config/operator.ts';
import { InputError, messageOf } from '../../functions/model/errors.ts';
import { runManifestFlow } from './manifest-page.ts';
import { folderVault, type Vault, vaultFiles } from './vault.ts';

/** The service that is being set up. */
export interface Site {
  config: OperatorConfig;
  vault: Vault;
  tell(progress: string): void;
}

interface AppOptions {
  webhookUrl?: string;
  organization?: string;
  personal?: boolean;
  readTeams?: boolean;
  replace?: boolean;
}

export async function createApp(site: Site, { webhookUrl, personal, replace, ...options }: AppOptions) {
  const { config, vault, tell } = site;
  const existing = replace ? undefined : await vault.readApp();
  if (existing) {
    throw new InputError(
      `${vault.place} already holds the key of App ${existing.appId}. To make a new App in its place, pass --replace. ` +
        'To change only a secret, pass --private-key-file or --rotate-webhook-secret.',
    );
  }

  const owners = config.repositories.map(({ name }) => name.replace(/\/.*/, ''));
  const { webUrl, apiUrl } = config.github;
  const owner = options.organization ?? owners[0] ?? '';
  // A private App can be installed only on its owner's account, and a person's account is never an organization.
  const isPublic =
    owners.some((each) => each.toLowerCase() !== owner.toLowerCase()) ||
    (personal === true && !(await isPerson(apiUrl, owner)));
  if (isPublic) tell("The App will be public, as not all repositories are its owner's. Lockstep ignores any others.");
  const name = ['Lockstep', config.name, owner].filter(Boolean).join(' ');
  const readsTeams = options.readTeams ?? listsTeams(config);
  const app = { name, homepage: `${webUrl.replace(/\/$/, '')}/${owner}`, webhookUrl, isPublic, readsTeams };
  const organization = personal ? undefined : owner;
  const whose = organization
    ? `the organization ${organization} (if that is a person, pass --personal)`
    : 'your account';

  return runManifestFlow({
    form: (state, redirectUrl) => manifestForm(app, { webUrl, organization, state, redirectUrl }),
    invite: (url) => tell(`To create the App for ${whose}, open this in a browser on this machine:\n\n  ${url}\n`),
    async redeem(code) {
      const { credentials, webhookSecret, url } = await redeemCode(apiUrl, code);
      try {
        // The key goes last, so that a vault with this key is one that is complete.
        if (webhookSecret) await vault.writeWebhookSecret(webhookSecret);
        else if (webhookUrl) await renewWebhookSecret(site, new Registration(apiUrl, credentials));
        await vault.writeApp(credentials);
      } catch (error) {
        throw await rescue(credentials, error);
      }
      return { appId: credentials.appId, installUrl: `${url}/installations/new`, hasWebhook: webhookUrl !== undefined };
    },
  });
}

// GitHub gives a key out only once. The webhook secret needs no rescue, since the key can set a new one.
async function rescue(app: AppCredentials, error: unknown): Promise<InputError> {
  const folder = await mkdtemp(join(tmpdir(), 'lockstep-app-'));
  await folderVault(folder).writeApp(app);
  const { key } = vaultFiles(folder);
  const remedy = `run setup again with --replace --app-id ${app.appId} --private-key-file ${key}, and then delete that file`;
  return new InputError([
    { message: messageOf(error) },
    { message: `The App exists, and its key is saved in a file that only you can read. Fix the above, ${remedy}.` },
  ]);
}

/** For a new key of the stored App, or, with `appId`, for an App that was made in another way. */
export async function storePrivateKey(
  site: Site,
  { privateKey, appId, replace }: { privateKey: string; appId?: number; replace?: boolean },
) {
  const { vault, config } = site;
  const stored = appId && replace ? undefined : await vault.readApp();
  const id = appId ?? stored?.appId;
  if (!id) throw new InputError(`${vault.place} holds no App yet. Say whose key this is with --app-id.`);
  if (stored && stored.appId !== id)
    throw new InputError(`${vault.place} holds the key of App ${stored.appId}. To use App ${id}, pass --replace.`);

  const registration = new Registration(config.github.apiUrl, { appId: id, privateKey });
  const app = await registration.describe();
  if (!app) {
    throw new InputError(
      `GitHub does not accept this key for App ${id}, so nothing was stored. Generate one in that App's settings.`,
    );
  }
  const hasWebhook = !stored && (await registration.hook()) !== undefined;
  if (hasWebhook) await renewWebhookSecret(site, registration);
  await vault.writeApp({ appId: id, privateKey });
  return { appId: id, installUrl: `${app.html_url}/installations/new`, isNew: !stored, hasWebhook };
}

export async function rotateWebhookSecret(site: Site): Promise<void> {
  const app = await site.vault.readApp();
  if (!app) throw new InputError(`${site.vault.place} holds no App yet. Run setup without this option first.`);
  const registration = new Registration(site.config.github.apiUrl, app);
  // If GitHub never learnt the new secret, Lockstep would refuse all its webhooks.
  if (!(await registration.describe()))
    throw new InputError('GitHub refuses the stored key, so nothing was changed. Store one with --private-key-file.');
  await renewWebhookSecret(site, registration);
}

// GitHub signs with the old secret until it is told, and the service accepts that one for a while.
async function renewWebhookSecret({ vault, tell }: Site, registration: Registration): Promise<void> {
  const secret = randomBytes(32).toString('hex');
  await vault.writeWebhookSecret(secret);
  if (vault.cacheMs > 0) tell(`Waiting ${vault.cacheMs / 1000} s, until the service knows the new webhook secret.`);
  await systemClock.sleep(vault.cacheMs);
  await registration.setWebhookSecret(secret).catch((error) => {
    throw new InputError(
      `The new webhook secret is stored, but GitHub was not told: ${messageOf(error)}. Run the command again now.`,
    );
  });
}
