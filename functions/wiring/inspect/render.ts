import { messageOf } from '../../model/errors.ts';
import { type Diagnosis, failed, ok, warning } from '../../model/finding.ts';
import type { Renderer, RenderRequest } from '../../ports/renderer.ts';

const filesOf = (texts: Record<string, string>) =>
  new Map(Object.entries(texts).map(([path, text]) => [path, Buffer.from(text)]));

const kustomization: RenderRequest = {
  tool: 'kustomize',
  folder: '.',
  files: filesOf({ 'kustomization.yaml': 'configMapGenerator: [{ name: doctor }]' }),
};

const chart: RenderRequest = {
  tool: 'helm',
  folder: '.',
  files: filesOf({
    'Chart.yaml': '{ apiVersion: v2, name: trial, version: 1.0.0 }',
    'templates/trial.yaml': 'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\n',
  }),
  release: 'doctor',
  namespace: 'default',
  valuesFiles: [],
  includeCrds: false,
  capabilities: { apiVersions: [] },
};

/** Whoever runs `serve` installs the tools, and needs only those that their stacks use. There a failure is a warning. */
export async function checkRender(render: Renderer, { isOptional }: { isOptional: boolean }): Promise<Diagnosis[]> {
  async function check(what: string, request: RenderRequest): Promise<Diagnosis> {
    const answer = await render(request).catch((error) => ({ refusal: messageOf(error) }));
    if ('output' in answer && answer.output.includes('name: doctor')) return ok(`A trial ${what} renders.`);
    const cause = 'refusal' in answer ? answer.refusal.trim() : 'The output lacks its one object.';
    return (isOptional ? warning : failed)(`A trial ${what} does not render, so no stack with one will: ${cause}`);
  }
  return [await check('kustomization', kustomization), await check('chart', chart)];
}
