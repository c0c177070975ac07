import { isIPv6 } from 'node:net';
import { jsonLog } from '../../functions/adapters/log.ts';
import type { RepositoryConfig } from '../../functions/config/operator.ts';
import { timings } from '../../functions/config/timings.ts';
import type { Services } from '../../functions/controller/services.ts';
import { InputError, messageOf } from '../../functions/model/errors.ts';
import type { Log } from '../../functions/ports/log.ts';
import { count } from '../../functions/report/text.ts';
import { prefixOfRepository, Store } from '../../functions/store/store.ts';
import { startService } from '../../functions/wiring/embedded.ts';
import { readConfigFile } from '../named-files.ts';
import { appIdOf, privateKeyIn, secretIn, serviceStorage } from '../serve-options.ts';
import { interruption, progressLog, tell } from '../terminal.ts';

// A poll that finds nothing new uses none of GitHub's quota.
const pollEveryMs = 10_000;

interface Options {
  config: string;
  appId: string;
  privateKeyFile: string;
  webhookSecretFile?: string;
  kubeconfig?: string;
  state: string;
  host: string;
  port: string;
}

export async function serve(options: Options): Promise<number> {
  const { kubeconfig, host, webhookSecretFile } = options;
  const config = await readConfigFile(options.config);
  const [appId, port] = [appIdOf(options.appId), portOf(options.port)];
  const storage = await serviceStorage(options.state);

  // Both are read again when they are needed, so either can be rotated without a restart.
  const app = async () => ({ appId, privateKey: await privateKeyIn(options.privateKeyFile) });
  const webhookSecret = async () =>
    webhookSecretFile ? secretIn(webhookSecretFile, "the App's webhook secret") : undefined;
  await Promise.all([app(), webhookSecret()]);

  const log = withoutMetrics(jsonLog((line) => process.stdout.write(line)));
  const signal = interruption();
  const service = await startService({ config, storage, app, webhookSecret, kubeconfig, host, port, log }).catch(
    (error: NodeJS.ErrnoException) => {
      if (error.syscall !== 'listen' && error.syscall !== 'getaddrinfo') throw error;
      throw new InputError(`Could not listen on ${host}:${port} (${error.code}). Choose another --host or --port.`);
    },
  );
  const url = `http://${isIPv6(host) ? `[${host}]` : host}:${service.port}/`;
  const resyncEvery = webhookSecretFile ? timings.resyncEvery : pollEveryMs;
  if (webhookSecretFile) tell(`Lockstep takes webhooks at ${url}`);
  else tell(`Lockstep takes no webhooks, and polls GitHub every ${pollEveryMs / 1000} s. Its probes are at ${url}`);
  await tellWhatIsServed(service.services);
  while (!signal.aborted) {
    await service.resync();
    await storage.clock.sleep(resyncEvery, signal).catch(() => {});
  }
  await service.stop();
  return 0;
}

/** Shows a mistake before the first pull request does. It only warns, since a failure may be brief or hit one cluster. */
async function tellWhatIsServed({ config, forge, storage, clusters }: Services): Promise<void> {
  const warn = (what: string) => (error: unknown) => progressLog.error(`Warning: ${what}: ${messageOf(error)}`);
  async function describe({ name, branch }: RepositoryConfig): Promise<void> {
    const store = new Store(storage, prefixOfRepository((await forge.repository(name)).id));
    const stacks = count((await store.states.names()).length, 'stack');
    tell(`Serving ${name} (${branch}), with ${stacks} in the state at ${store.url}`);
  }
  const repositories = config.repositories.map((repository) => describe(repository).catch(warn(repository.name)));
  const credentials = Object.keys(config.clusters).map((cluster) =>
    clusters
      .connect({ cluster })
      .session()
      .catch(warn(`cluster ${cluster}`)),
  );
  await Promise.all([...repositories, ...credentials]);
}

// Only CloudWatch reads metrics from a log. `serve` has them at /metrics.
function withoutMetrics(log: Log): Log {
  return { ...log, measure() {}, with: (facts) => withoutMetrics(log.with(facts)) };
}

function portOf(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InputError(`--port ${text}: give a number up to 65535, or 0 for any free port.`);
}
