import { execFile } from 'node:child_process';
import { readdir } from 'node:fs/promises';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';

test.for(['plan', 'apply'])('CEL and Lua run from the bundle of the function %s', async (name) => {
  const folder = new URL(`../../../dist/functions/${name}/`, import.meta.url);
  const chunks = await readdir(folder);
  const chunk = (start) =>
    JSON.stringify(
      new URL(
        chunks.find((file) => file.startsWith(start)),
        folder,
      ),
    );
  const program = `
    const [{ compilePredicate }, { runScript }] = [await import(${chunk('cel-')}), await import(${chunk('lua-')})];
    const script = { file: 'health.lua', source: 'return { status = obj.word }' };
    console.log(compilePredicate('a > 1')({ a: 2 }).value, (await runScript(script, { word: 'Healthy' }, 0)).status);`;
  const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '--eval', program], {
    env: { NO_COLOR: '1' },
  });
  expect(stdout).toBe('true Healthy\n');
});
