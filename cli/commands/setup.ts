import { readDeployment } from '../../functions/adapters/aws/deployment.ts';
import { InputError } from '../../functions/model/errors.ts';
import { shellWord } from '../../functions/report/shell.ts';
import { configOf } from '../../functions/wiring/deployment.ts';
import { createApp, rotateWebhookSecret, type Site, storePrivateKey } from '../admin/setup.ts';
import { deploymentVault, folderVault, vaultFiles } from '../admin/vault.ts';
import { readConfigFile, readNamedFile } from '../named-files.ts';
import { print, tell } from '../terminal.ts';

interface Options {
  deployment?: string;
  folder?: string;
  config?: string;
  webhookUrl?: string;
  organization?: string;
  personal?: boolean;
  readTeams?: boolean;
  replace?: boolean;
  rotateWebhookSecret?: boolean;
  privateKeyFile?: string;
  appId?: string;
}

export async function setup(options: Options): Promise<number> {
  const { privateKeyFile, replace } = options;
  if (options.appId !== undefined && !(/^[1-9]\d*$/.test(options.appId) && privateKeyFile))
    throw new InputError("--app-id takes the number from the App's settings, and goes with --private-key-file.");
  const { webhookUrl, ...site } = await siteOf(options);

  if (options.rotateWebhookSecret) {
    await rotateWebhookSecret(site);
    print(`The webhook secret is new, in ${site.vault.place} and on GitHub.`);
  } else if (privateKeyFile) {
    const privateKey = (await readNamedFile(privateKeyFile, '--private-key-file')).toString();
    const app = await storePrivateKey(site, { privateKey, replace, appId: Number(options.appId) || undefined });
    if (app.isNew) print(nextSteps(app, site, options));
    else print(`The new key is in ${site.vault.place}. In 10 minutes, delete the old one on GitHub.`);
  } else {
    if (webhookUrl !== undefined && !URL.canParse(webhookUrl))
      throw new InputError('Give --webhook-url the https:// address at which GitHub will reach lockstep serve.');
    print(nextSteps(await createApp(site, { ...options, webhookUrl }), site, options));
  }
  return 0;
}

async function siteOf({ deployment: name, folder, config: file, webhookUrl }: Options) {
  if (folder && file) return { config: await readConfigFile(file), vault: folderVault(folder), webhookUrl, tell };
  if (!name || folder || file || webhookUrl)
    throw new InputError(
      'Name the CloudFormation stack with --deployment. For lockstep serve, give --folder and --config.',
    );
  const deployment = await readDeployment(name);
  const config = await configOf(deployment);
  return { config, vault: deploymentVault(deployment), webhookUrl: deployment.webhookUrl, tell };
}

function nextSteps(
  app: { appId: number; installUrl: string; hasWebhook: boolean },
  { config, vault }: Site,
  options: Options,
): string {
  const files = options.folder && vaultFiles(options.folder);
  const secret = files && app.hasWebhook ? ` --webhook-secret-file ${shellWord(files.webhook)}` : '';
  const command =
    files && options.config
      ? `serve --config ${shellWord(options.config)} --app-id ${app.appId} --private-key-file ${shellWord(files.key)}${secret}`
      : `doctor --deployment ${options.deployment}`;
  return [
    app.hasWebhook
      ? `The key and the webhook secret of App ${app.appId} are in ${vault.place}.`
      : `The key of App ${app.appId} is in ${vault.place}. The App has no webhook.`,
    `Install it on ${config.repositories.map(({ name }) => name).join(', ')}:`,
    `\n  ${app.installUrl}\n`,
    `Then run: lockstep ${command}`,
  ].join('\n');
}
