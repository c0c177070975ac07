import { mkdir, symlink } from 'node:fs/promises';
import { dirname } from 'node:path';
import { onTestFinished } from 'vitest';
import { localRenderer } from '../../../functions/adapters/local/renderer.ts';
import { stack } from '../../../functions/config/stacks.ts';
import { folderCheckout } from '../../../functions/manifests/folder-checkout.ts';
import { renderStack } from '../../../functions/manifests/render.ts';
import { describeProblem } from '../../../functions/model/errors.ts';
import { Folder } from '../../sandbox/folder.ts';

export const link = (target) => ({ target });

/** A folder that lasts for one test. A file's content can be a `link(…)`. */
export async function folderWith(files) {
  const folder = await Folder.create();
  onTestFinished(() => folder.remove());
  for (const [name, content] of Object.entries(files)) {
    await mkdir(dirname(folder.file(name)), { recursive: true });
    await (content.target ? symlink(content.target, folder.file(name)) : folder.write({ [name]: content }));
  }
  return folder;
}

export const stackAt = (path, name = 'shop') => stack.parse({ name, path, cluster: 'staging' });

export async function render(files, { path = '', entry, renderer = localRenderer(), ...tools } = {}) {
  const folder = await folderWith(files);
  return summarize(
    await renderStack(folderCheckout(folder.path), { ...stackAt(path), ...entry }, { renderer, ...tools }),
  );
}

export function summarize(rendering) {
  const objects = rendering.manifests.map(({ object }) => object);
  return {
    ...rendering,
    objects,
    names: objects.map(({ metadata }) => metadata.name),
    errors: rendering.errors.map(describeProblem),
  };
}

export const header = (kind, name) => `apiVersion: v1\nkind: ${kind}\nmetadata:\n  name: ${name}\n`;
export const configMap = (name, rest = '') => header('ConfigMap', name) + rest;

/** Ten lines that would expand to a thousand million values. */
export const aliasBomb = Array.from({ length: 10 }, (_, level) =>
  level === 0 ? 'a0: &a0 x\n' : `a${level}: &a${level} [${Array(10).fill(`*a${level - 1}`)}]\n`,
).join('');
