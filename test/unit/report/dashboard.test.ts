import { expect, test } from 'vitest';
import { applicationsOf } from '../../../functions/report/dashboard/applications.ts';
import { dashboardIssue } from '../../../functions/report/dashboard/issue.ts';
import { base, change, dashboardOf, head, newImage, pause, dashboardRow as row, run, stack, times } from './plans.ts';
import { rendered } from './rendered.ts';

const running = (...names) => ({ images: { names } });

test('the dashboard leads with what needs a person, and keeps the environments of an application together', async () => {
  const risky = change('update', 'Deployment/shop/worker', { risks: ['It scales to zero replicas.'] });
  const errors = [{ file: 'blog/web.yaml', line: 3, message: 'The server refused it.' }];
  const ecr = '123456789012.dkr.ecr.eu-west-1.amazonaws.com';
  const stacks = [
    row('shop-prod', { ...running('web:1.4', 'redis:7'), waiting: { commit: base, pull: 43 } }, 'manual', {
      commit: base,
      pulls: [43],
      plan: stack('shop-prod', [newImage(), risky]),
    }),
    row('search-prod', { ...running(`${ecr}/search@sha256:${'ab'.repeat(32)}`), drift: 2 }, 'paused', { pause }),
    row(
      'blog-prod',
      { lastHealthy: base, images: { names: ['blog:1'], outdatedSince: pause.at }, drift: undefined },
      'failed',
      {
        run: run({ status: 'failed', errors }),
        retryAt: '2026-03-02T09:05:00Z',
      },
    ),
    row('shop-staging', running('web:1.5', 'redis:7')),
    row('shop-dev', {
      ...running('web:1.5', 'redis:7'),
      seen: { health: 'unhealthy', seenAt: pause.at, reason: 'Deployment/shop/web: 0 of 2 pods are available' },
    }),
    row('dns-prod', running(), 'held', { run: run({ status: 'held', held: [change('delete', 'Service/dns/old')] }) }),
  ];
  const { title, body } = dashboardIssue(dashboardOf(stacks, { driftIssues: new Map([['prod', 7]]) }));
  expect(title).toBe('Lockstep: Dashboard');
  await expect(`${body}\n`).toMatchFileSnapshot('golden/dashboard.md');
});

test.for([
  ['shop: shop-dev shop-staging shop-prod', 'shop-prod@b shop-dev@a shop-staging@a'],
  ['shop: prod-eu-shop prod-us-shop', 'prod-eu-shop@prod-eu prod-us-shop@prod-us'],
  ['shop: shop-eu-1 shop-us', 'shop-eu-1@eu-1 shop-us@us-2'],
  ['shop: shop shop.live', 'shop.live@live shop@staging'],
  [': staging production', 'production@b staging@a'],
  ['shard-1: shard-1, shard-2: shard-2, shard-10: shard-10', 'shard-10@eu-1 shard-1@eu-1 shard-2@eu-1'],
])('stacks are grouped as "%s"', ([expected, declared]) => {
  const rows = declared.split(' ').map((each) => each.split('@'));
  const applications = applicationsOf(rows.map(([name, cluster]) => row(name, {}, 'applied', { cluster })));
  const shown = applications.map(
    ({ name, stacks }) => `${name}: ${stacks.map(({ status }) => status.stack).join(' ')}`,
  );
  expect(shown.join(', ')).toBe(expected);
});

function fleet(make) {
  const environments = ['dev', 'staging', 'prod'];
  return times(1500, (n) => make(`service-${Math.floor(n / 3)}-${environments[n % 3]}`, Math.floor(n / 3)));
}

function unfoldedLines(markdown) {
  return rendered(markdown).elements.filter(
    ({ tag, within }) => ['tr', 'li'].includes(tag) && !within.includes('details'),
  );
}

test('of 1,500 stacks it shows those with something to see, and has a folded row for every other application', () => {
  const stacks = fleet((name, application) =>
    name === 'service-499-prod'
      ? row(name, running('service-499:1'), 'paused', { pause })
      : row(name, running(`registry.example.com/service-${application}:${name === 'service-7-dev' ? 2 : 1}`)),
  );
  const { body } = dashboardIssue(dashboardOf(stacks));
  const [open, folded] = body.split('<details>');
  expect(open.match(/(?<=^\| `)service[^`]*/gm)).toEqual(
    ['7', '499'].flatMap((n) => ['dev', 'staging', 'prod'].map((environment) => `service-${n}-${environment}`)),
  );
  expect(open).toContain('| `prod` | 500 | 500 | 0 | 0 | 0 | 1 |');
  expect(folded.match(/^\| `service-\d+` \| 3 \| `service-\d+:1` \|$/gm)).toHaveLength(498);
  expect(body).toMatch(/Shortened.*lockstep status/);
});

test('when all of 1,500 stacks wait, it stays short, counts the rest, and names only what it shows', () => {
  const stacks = fleet((name) => row(name, {}, 'manual', { commit: head, pulls: [42], plan: stack(name, []) }));
  const { body, named } = dashboardIssue(dashboardOf(stacks));
  const shown = body.match(/(?<=\/lockstep apply )[^`]+/g);
  expect([...named].map((status) => status['stack' as string])).toEqual(shown);
  expect(body).toContain(`Not shown here: ${(1500 - shown.length).toLocaleString('en')} more items.`);
  expect(unfoldedLines(body).length).toBeLessThan(80);
});
