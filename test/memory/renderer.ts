import { hash } from 'node:crypto';
import { posix } from 'node:path';
import { dump, loadAll } from 'js-yaml';
import type { Renderer } from '../../functions/ports/renderer.ts';

/** Knows three fields of a kustomization: `resources`, `namePrefix` and a `configMapGenerator` with literals. */
export const memoryRenderer: Renderer = async ({ folder, files }) => {
  function read(path: string) {
    if (!files.has(path)) throw new Error(`accumulating resources: '${path}' does not exist`);
    return loadAll(Buffer.from(files.get(path)).toString()).filter(Boolean);
  }
  function build(path: string) {
    const [{ resources = [], namePrefix = '', configMapGenerator = [] }] = read(posix.join(path, 'kustomization.yaml'));
    const listed = resources
      .map((resource) => posix.join(path, resource))
      .flatMap((resource) => (resource.endsWith('.yaml') ? read(resource) : build(resource)));
    return [...listed, ...configMapGenerator.map(generate)].map((object) => ({
      ...object,
      metadata: { ...object.metadata, name: namePrefix + object.metadata.name },
    }));
  }
  try {
    const documents = build(folder).map((object) => dump(object));
    return { output: documents.join('---\n') };
  } catch (error) {
    return { refusal: error.message };
  }
};

function generate({ name, literals }) {
  const suffix = [...hash('sha256', literals.join(), 'buffer').subarray(0, 10)].map((byte) => 'bcdfghkmt'[byte % 9]);
  const data = Object.fromEntries(literals.map((literal) => literal.split('=')));
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: `${name}-${suffix.join('')}` }, data };
}
