import { fileSecrets } from '../../functions/adapters/local/secrets.ts';
import { silentLog } from '../../functions/adapters/log.ts';
import { InputError } from '../../functions/model/errors.ts';
import { examine, type Finding } from '../../functions/model/finding.ts';
import { embeddedServices } from '../../functions/wiring/embedded.ts';
import { inspectEmbedded } from '../../functions/wiring/inspect/index.ts';
import { readConfigFile } from '../named-files.ts';
import { appIdOf, privateKeyIn, serviceStorage } from '../serve-options.ts';
import { checkWebhook } from './doctor-webhook.ts';
import { folderVault, vaultFiles } from './vault.ts';

export interface ServeSetup {
  config: string;
  folder?: string;
  appId?: string;
  privateKeyFile?: string;
  webhookSecretFile?: string;
  webhookUrl?: string;
  kubeconfig?: string;
  state?: string;
  notify?: boolean;
}

/** Checks what `lockstep serve` would use if it ran here with these options. */
export async function diagnoseServe(options: ServeSetup): Promise<Finding[]> {
  const { folder, kubeconfig, webhookUrl } = options;
  const secretFile = options.webhookSecretFile ?? (folder && vaultFiles(folder).webhook);
  if (webhookUrl && !secretFile) throw new InputError('--webhook-url goes with --webhook-secret-file or --folder.');
  const config = await readConfigFile(options.config);
  const storage = await serviceStorage(options.state ?? '.lockstep');
  const app = () => appOf(options);
  const services = { ...embeddedServices({ config, storage, app, kubeconfig, log: silentLog }), app };

  const ping = async (url: string, file: string) => checkWebhook((await fileSecrets().read(file))?.value, url);
  const findings = await Promise.all([
    inspectEmbedded(services, options),
    webhookUrl && secretFile ? examine('Webhook', () => ping(webhookUrl, secretFile)) : [],
  ]);
  return findings.flat();
}

async function appOf({ folder, appId, privateKeyFile }: ServeSetup) {
  if (appId && privateKeyFile) return { appId: appIdOf(appId), privateKey: await privateKeyIn(privateKeyFile) };
  if (!folder) throw new InputError("Give --app-id and --private-key-file as for serve, or setup's --folder.");
  const stored = await folderVault(folder).readApp();
  if (!stored) throw new InputError(`${folder} holds no App's key. Check --folder, or run lockstep setup.`);
  return stored;
}
