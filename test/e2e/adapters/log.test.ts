import { expect, test } from 'vitest';
import { jsonLog } from '../../../functions/adapters/log.ts';

test('each entry is one line of JSON with the facts of its log', () => {
  const lines = [];
  const log = jsonLog((line) => lines.push(line));
  log.with({ stack: 'shop' }).with({ run: 1 }).error('two\nlines', { level: 'ignored', status: 500 });
  log.info('alone');

  expect(
    lines
      .join('')
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line)),
  ).toEqual([
    { time: expect.any(String), level: 'error', message: 'two\nlines', stack: 'shop', run: 1, status: 500 },
    { time: expect.any(String), level: 'info', message: 'alone' },
  ]);
});

test('a measure is a CloudWatch metric whose only dimension is the deployment', () => {
  const lines = [];
  jsonLog((line) => lines.push(JSON.parse(line)), 'production')
    .with({ stack: 'shop' })
    .measure('TimeToApply', 1.5);

  const metric = {
    Namespace: 'Lockstep',
    Dimensions: [['Deployment']],
    Metrics: [{ Name: 'TimeToApply', Unit: 'Seconds' }],
  };
  expect(lines).toMatchObject([
    {
      Deployment: 'production',
      TimeToApply: 1.5,
      _aws: { Timestamp: expect.any(Number), CloudWatchMetrics: [metric] },
    },
  ]);
});
