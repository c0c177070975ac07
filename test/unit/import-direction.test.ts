import { readdirSync } from 'node:fs';
import { relative } from 'node:path';
import { cruise } from 'dependency-cruiser';
import { expect } from 'vitest';
import config from '../../.dependency-cruiser.js';
import { test } from '../sandbox/fixtures.ts';

// From the top down. A folder imports only from the levels below its own.
const levels = [
  ['handlers'],
  ['wiring'],
  ['adapters'],
  ['controller'],
  ['stacks'],
  ['engine', 'report'],
  ['manifests', 'store', 'git'],
  ['kubernetes', 'scripting'],
  ['ports'],
  ['config'],
  ['model'],
].map((names) => names.map((name) => `functions/${name}`));
levels[0].push('cli');
const folders = [...levels.flat(), 'infra'];
const levelOf = (folder: string) => levels.findIndex((level) => level.includes(folder));

function mayImport(from: string, to: string): boolean {
  if (from === to) return true;
  if (from === 'functions/adapters') return levelOf(to) >= levelOf('functions/store');
  return from === 'infra' ? to === 'functions/config' : levelOf(from) < levelOf(to);
}

/** Checks these files by the project's own rules, and gives those that break one. */
async function refusedAmong(files: Record<string, string>, folder) {
  await folder.write(files);
  const { options, forbidden } = config;
  const { output } = await cruise(['.'], { ...options, baseDir: folder.path, validate: true, ruleSet: { forbidden } });
  return [...new Set(output.summary.violations.map(({ from }) => from))].sort();
}

test('every folder of functions/ has a level', () => {
  const present = readdirSync('functions').map((name) => `functions/${name}`);
  expect(present.filter((folder) => levelOf(folder) < 0)).toEqual([]);
});

test('exactly the imports that point up or sideways are refused, even of types', async ({ folder }) => {
  const probes = folders.flatMap((from) =>
    folders.map((to) => ({
      file: `${from}/nested/${to.replace('/', '-')}.ts`,
      text: `import type { It } from '${relative(`${from}/nested`, `${to}/module.ts`)}';`,
      allowed: mayImport(from, to),
    })),
  );
  const modules = folders.map((name) => [`${name}/module.ts`, 'export type It = 1;']);
  const files = Object.fromEntries([...modules, ...probes.map(({ file, text }) => [file, text])]);
  expect(await refusedAmong(files, folder)).toEqual(
    probes.flatMap(({ file, allowed }) => (allowed ? [] : file)).sort(),
  );
});

test('a cycle of types is refused', async ({ folder }) => {
  const files = { 'cli/a.ts': "import type { B } from './b.ts';", 'cli/b.ts': "import type { A } from './a.ts';" };
  expect(await refusedAmong(files, folder)).toEqual(['cli/a.ts']);
});

test('the AWS SDK is refused everywhere but in functions/adapters/aws', async ({ folder }) => {
  const sdkIn = (from: string) => [
    [`${from}/s3.ts`, "import '@aws-sdk/client-s3';"],
    [`${from}/signer.ts`, "import '@smithy/signature-v4';"],
  ];
  const banned = [...folders, 'functions/adapters/local'].flatMap(sdkIn);
  const files = Object.fromEntries([...banned, ...sdkIn('functions/adapters/aws')]);
  expect(await refusedAmong(files, folder)).toEqual(banned.map(([file]) => file).sort());
});
