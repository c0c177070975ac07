import { resync } from '../../functions/controller/runtime/resync.ts';
import { startGitHub } from '../sandbox/github/index.ts';
import { configMap, stacksFile, yaml } from '../sandbox/manifests.ts';
import type { Row } from './row.ts';
import { withServers, withSite } from './service/site.ts';
import { mergeWide } from './service/wide-merge.ts';

/** Sixty resyncs stand for an hour. They start with a new token, as each hour does, and ETags last only as long. */
export async function idle(): Promise<Row[]> {
  const used = await withServers((servers) =>
    withSite(servers, async ({ github, repo, cluster, lockstep }) => {
      await repo.push({ 'lockstep.yaml': stacksFile(cluster.namespace, 'shop'), 'shop/a.yaml': yaml(configMap('a')) });
      await repo.openPullRequest({ 'shop/b.yaml': yaml(configMap('b')) });
      await lockstep.settle();
      for (const _ of [1, 2]) await lockstep.resync();
      const services = lockstep.coldServices();
      github.calls.length = 0;
      for (let minute = 0; minute < 60; minute++) await resync(services);
      return github.calls.filter(({ by, status }) => by && status !== 304).length;
    }),
  );
  return [{ work: 'Quota used by idle resyncs', measured: `${used} an hour`, target: 'under 5', met: used < 5 }];
}

export async function wideMerge(): Promise<Row[]> {
  const stacks = 1000;
  const github = await startGitHub();
  const { toPlan, calls, refusals, minutes, applied, isSecretStored } = await mergeWide(github, stacks).finally(
    github.stop,
  );
  return [
    {
      work: 'One merge that touches 1,000 stacks',
      measured: `${calls} GitHub calls in ${minutes.toFixed(1)} minutes (${toPlan} to plan it), ${refusals} refused, ${applied} stacks applied, ${isSecretStored ? 'a' : 'no'} secret value stored`,
      target: 'under 300',
      met: calls < 300 && refusals === 0 && applied === stacks && !isSecretStored,
    },
  ];
}
