import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { GitHubApp } from '../../../functions/adapters/github/app.ts';
import { gitHubWebhooks } from '../../../functions/adapters/github/events.ts';
import { systemClock } from '../../../functions/adapters/local/clock.ts';
import { InProcessQueue } from '../../../functions/adapters/local/queue.ts';
import { timings } from '../../../functions/config/timings.ts';
import { resync } from '../../../functions/controller/runtime/resync.ts';
import { receiveWebhook } from '../../../functions/controller/runtime/webhook.ts';
import { runJob } from '../../../functions/controller/runtime/worker.ts';
import { repeat } from '../../../functions/ports/retry.ts';
import { Cluster } from '../../memory/cluster/index.ts';
import { Repository } from '../../memory/forge/repository.ts';
import { Service } from '../../memory/service.ts';
import type { GitHub } from '../../sandbox/github/index.ts';
import { listen } from '../../sandbox/loopback.ts';
import { configMap, secret, stacksFile, yaml } from '../../sandbox/manifests.ts';
import { Distance } from './distance.ts';
import { Workers } from './workers.ts';

const password = 'not-for-the-store';

/**
 * Merges a pull request that edits a file in each of so many stacks, and counts GitHub's calls until the reports have
 * ended. GitHub's adapter is the real one. The store and the cluster are in memory, but as slow to reach as in life.
 */
export async function mergeWide(github: GitHub, count: number) {
  const names = Array.from({ length: count }, (_, index) => `app-${index}`);
  const settingsAt = (version) =>
    Object.fromEntries(
      names.map((name) => [
        `apps/${name}/settings.yaml`,
        yaml(configMap(name, { version }), secret(name, { password })),
      ]),
    );
  const repo = await github.createRepository('example/shop', { 'README.md': 'The fleet\n' });
  const cluster = new Cluster(systemClock);
  const memory = new Service({ clock: systemClock, repo: new Repository(systemClock), cluster });
  const { config, log } = memory.services;

  const distance = new Distance();
  const queue = new InProcessQueue({ log });
  const credentials = async () => ({ appId: github.app.id, privateKey: github.app.privateKey });
  const near = () => ({ ...memory.services, queue, forge: new GitHubApp({ apiUrl: github.apiUrl, credentials, log }) });
  const far = () => distance.from(near());
  let [workers, sweep] = [new Workers(near), near()];
  queue.consume((body) => {
    const limit = { deadline: Date.now() + timings.job, enforced: false };
    return distance.runJob(body, () => workers.run(JSON.parse(body), (services) => runJob(services, body, limit)));
  });
  const readWebhook = gitHubWebhooks(config, async () => ({ value: github.app.webhookSecret }));
  const server = await listen(
    createServer(async (request, response) => {
      const delivery = { headers: request.headers, body: await text(request) };
      response
        .writeHead((await receiveWebhook({ readWebhook, queue, clock: systemClock, log }, delivery)).status)
        .end();
    }),
  );
  github.sendWebhooksTo(`http://${server.host}`);
  const stopResyncs = repeat(systemClock, timings.resyncEvery, () => resync(sweep));
  async function until(isDone: () => boolean) {
    do await queue.idle().then(() => systemClock.sleep(1000));
    while (!isDone());
  }

  try {
    await repo.push({
      'lockstep.yaml': stacksFile(cluster.namespace, { name: '{1}', path: 'apps/*' }),
      ...settingsAt('first'),
    });
    await until(() => repo.checks()[0]?.conclusion);
    github.calls.length = 0;
    workers = new Workers(near);
    const pull = await repo.openPullRequest(settingsAt('second'));
    await until(() => pull.checks()[0]?.conclusion);
    const toPlan = github.calls.splice(0).length;

    [workers, sweep] = [new Workers(far), near()];
    const [quotas, began] = [github.enforceQuotas(), Date.now()];
    await pull.merge();
    await until(
      () => quotas.refusals > 0 || (repo.checks()[0]?.conclusion && /Applied|failed/.test(pull.comments()[0].body)),
    );
    const stored = [...memory.blobs.stored.values()].map(({ text }) => text).join();
    return {
      toPlan,
      calls: github.calls.length,
      refusals: quotas.refusals,
      minutes: (Date.now() - began) / 60_000,
      applied: cluster
        .must('GET', '/api/v1/namespaces/shop/configmaps')
        .items.filter(({ data }) => data.version === 'second').length,
      isSecretStored: [password, btoa(password)].some((value) => stored.includes(value)),
    };
  } finally {
    distance.stop();
    await stopResyncs();
    await Promise.all([queue.stop(), server.stop()]);
  }
}
