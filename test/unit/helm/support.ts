import { beforeAll, onTestFinished } from 'vitest';
import { folderBlobs } from '../../../functions/adapters/local/blobs.ts';
import { localRenderer } from '../../../functions/adapters/local/renderer.ts';
import { folderCheckout } from '../../../functions/manifests/folder-checkout.ts';
import { Fetcher } from '../../../functions/manifests/remote/fetcher.ts';
import { renderStack } from '../../../functions/manifests/render.ts';
import { readStacks } from '../../../functions/manifests/stacks-file.ts';
import { chart, inFolder, startChartRepository } from '../../sandbox/charts.ts';
import { putOnPath } from '../../sandbox/tools.ts';
import { configMap, folderWith, summarize } from '../manifests/support.ts';

export const useHelm = () => beforeAll(() => putOnPath('helm'));

export async function repository(options) {
  const started = await startChartRepository(options);
  onTestFinished(started.stop);
  return started;
}

export async function fetcherFor(hosts, options) {
  return new Fetcher({ hosts, cache: folderBlobs((await folderWith({})).path), ...options });
}

/** Renders the stack `shop`, in the folder of that name. `entry` holds more lines for it, from line 5 of lockstep.yaml. */
export async function renderShop(files, { entry = '', hosts = [], fetcher, ...more } = {}) {
  const stacks = `stacks:\n- name: shop\n  path: shop\n  cluster: staging\n${entry.replace(/^/gm, '  ')}\n`;
  const checkout = folderCheckout((await folderWith({ 'lockstep.yaml': stacks, 'shop/.keep': '', ...files })).path);
  const [stack] = await readStacks(checkout);
  const tools = { renderer: localRenderer(), fetcher: fetcher ?? (await fetcherFor(hosts)), ...more };
  return summarize(await renderStack(checkout, stack, tools));
}

export const shopChart = (files, more) => inFolder('shop', chart('shop', files, more));

/** A chart with one ConfigMap, which has the chart's name and tells its version and its values. */
export const echo = (name, more, files) =>
  chart(
    name,
    {
      'templates/echo.yaml': configMap(
        '{{ .Release.Name }}-{{ .Chart.Name }}',
        'data:\n  version: {{ .Chart.Version }}\n  values: {{ omit .Values "global" | toJson | quote }}\n',
      ),
      ...files,
    },
    more,
  );

export const valuesOf = ({ data }) => JSON.parse(data.values);
export const versions = ({ objects }) =>
  Object.fromEntries(objects.map(({ metadata, data }) => [metadata.name, data.version]));
