import { expect, test } from 'vitest';
import { applyCheck, deploymentStatus, planCheck } from '../../../functions/report/check.ts';
import { pullRequestComment } from '../../../functions/report/comment.ts';
import { dashboardIssue } from '../../../functions/report/dashboard/issue.ts';
import { driftIssue } from '../../../functions/report/drift.ts';
import { noticeReply, resumeReply } from '../../../functions/report/replies.ts';
import {
  base,
  change,
  dashboardOf,
  dashboardRow,
  head,
  planned,
  progress,
  run,
  showCommand,
  stack,
  times,
} from './plans.ts';

/** Every list is long, and every text is `word`. */
function crowded(word, stackCount) {
  const pause = { by: word, reason: word, at: word };
  const stacks = times(stackCount, (s) => {
    const changes = ['edit', 'drift', 'backlog'].flatMap((cause) =>
      ['update', 'delete'].map((action) =>
        change(action, `Kind/shop/${cause}-${action}-${s}`, {
          cause,
          fields: [{ path: ['data', word], before: s, after: word }],
          notes: [word],
          warnings: [`${s} ${word}`],
        }),
      ),
    );
    const excused = s % 2 === 1 && { optional: true, unreachable: true };
    return stack(`stack-${s}`, changes, {
      cluster: word,
      pause,
      errors: [{ file: word, message: `${s} ${word}` }],
      ...excused,
    });
  });
  const statuses = stacks.flatMap((plan) => [
    progress(plan.name, 'held', { run: run({ held: [plan.changes[1]], errors: plan.errors }) }),
    progress(plan.name, 'manual', { commit: head, pulls: [1], plan }),
    progress(plan.name, 'paused', { pause }),
  ]);
  return { stacks, statuses };
}

test.each([
  ['1,500 stacks', 'word', 1500],
  ['texts of three bytes a character', '漢'.repeat(400), 100],
  ['texts that grow when they are escaped', '<\u0000`'.repeat(150), 40],
  ['texts of 1 MB', 'x'.repeat(1_000_000), 1],
])(
  'everything fits GitHub, given %s',
  (_, word, stackCount) => {
    const { stacks, statuses } = crowded(word, stackCount);
    const plan = planned(stacks);
    const check = planCheck({ plan, showCommand });
    const images = { names: times(9, (index) => `${index}${word}`) };
    const seen = { health: 'unhealthy', seenAt: word, reason: word };
    const rows = statuses.map((status) => dashboardRow('', { status, images, seen, drift: 1 }));
    const texts = [
      dashboardIssue(dashboardOf(rows)).body,
      dashboardIssue(dashboardOf(stacks.map(({ name }) => dashboardRow(name, { images })))).body,
      pullRequestComment({ plan, showCommand }).body,
      pullRequestComment({ plan, statuses, showCommand }).body,
      pullRequestComment({ plan: { outcome: 'conflict', head, base, paths: times(5000, () => word) }, showCommand })
        .body,
      check.summary,
      check.annotations[0].message,
      applyCheck({ statuses }).summary,
      driftIssue({ cluster: 'prod', stacks }).body,
      resumeReply(stacks),
      noticeReply({ text: word, quoted: times(5000, () => word) }),
    ];
    expect(texts.map((text) => Buffer.byteLength(text)).filter((bytes) => bytes > 65_000)).toEqual([]);
    expect(deploymentStatus(statuses).description.length).toBeLessThanOrEqual(140);
  },
  120_000,
);
