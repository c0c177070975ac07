import { chmod, readdir } from 'node:fs/promises';
import { expect, test, vi } from 'vitest';
import { localRenderer } from '../../../functions/adapters/local/renderer.ts';
import { configMap, folderWith } from './support.ts';

const request = (files) => ({
  tool: 'kustomize',
  folder: 'shop',
  files: new Map(Object.entries(files).map(([path, text]) => [path, Buffer.from(text)])),
});

test('the load restrictor is on, a refusal holds no temporary path, and no file is left', async () => {
  const temporary = await folderWith({});
  vi.stubEnv('TMPDIR', temporary.path);
  const files = { 'shop/kustomization.yaml': 'resources: [../a.yaml]', 'a.yaml': configMap('a') };
  const { refusal } = await localRenderer()(request(files));
  expect(refusal).toContain("file 'a.yaml' is not in or below 'shop'");
  expect(refusal).not.toContain(temporary.path);

  await expect(localRenderer()(request({ '../../a.yaml': '' }))).rejects.toThrow('leads out');
  expect(await readdir(temporary.path)).toEqual([]);
});

test('without kubectl it runs kustomize, with nothing of our environment', async () => {
  const bin = await folderWith({ kustomize: '#!/bin/sh\necho "$1 [$PLANTED]"' });
  await chmod(bin.file('kustomize'), 0o755);
  vi.stubEnv('PATH', bin.path);
  vi.stubEnv('PLANTED', 'hunter2');
  expect(await localRenderer()(request({}))).toEqual({ output: 'build []\n' });
});

test('a missing tool is a failure and no refusal', async () => {
  const empty = await folderWith({});
  vi.stubEnv('PATH', empty.path);
  await expect(localRenderer()(request({}))).rejects.toThrow('needs kubectl or kustomize');
  await expect(localRenderer({ kubectl: empty.file('kubectl') })(request({}))).rejects.toThrow('ENOENT');
});
