import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { gitEnvironment } from '../sandbox/github/git.ts';
import { run } from '../sandbox/processes.ts';

test('the tour is as told, the commands that --keep prints work, and Ctrl-C leaves nothing behind', {
  timeout: 400_000,
}, async () => {
  const tour = spawn(process.execPath, ['--import', 'tsx', 'test/tour/main.ts', '--keep']);
  onTestFinished(() => void tour.kill('SIGKILL'));
  const closed = once(tour, 'close');
  let output = '';
  for (const stream of [tour.stdout, tour.stderr]) {
    stream.setEncoding('utf8').on('data', (text) => {
      output += text;
    });
  }
  await expect.poll(() => tour.exitCode !== null || output.includes('Ctrl-C'), { timeout: 300_000 }).toBe(true);
  expect(output).toContain('Every step was as told');

  const commands = [...output.matchAll(/^ +\$ (.*)/gm)].map(([, command]) => command);
  const script = [...commands, 'pwd', 'kubectl config view -o jsonpath={..server}'].join('\n');
  const session = await run('bash', ['-ec', script], { env: gitEnvironment() });
  expect(session).toContain('Create ConfigMap/shop-staging/hello');
  expect(session).toContain('Applied: 1 created');
  expect(session).toMatch(/^hello +1 /m);
  expect(session).toContain('No changes');

  const [clone, apiServer] = session.split('\n').slice(-2);
  tour.kill('SIGINT');
  expect(await closed).toEqual([0, null]);
  await expect.poll(() => existsSync(clone)).toBe(false);
  await expect(fetch(apiServer)).rejects.toMatchObject({ cause: { code: 'ECONNREFUSED' } });
});
