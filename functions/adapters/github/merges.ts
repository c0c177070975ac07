import * as z from 'zod';
import type { Installation } from './client.ts';
import { login, time } from './fields.ts';
import { approvingReviews, canWrite } from './people.ts';

const issueEvent = z.object({ event: z.string(), actor: login, created_at: time });
type IssueEvent = z.infer<typeof issueEvent>;

/** Who merged a pull request, and when a person last decided that, if the merge itself came later. */
export async function howMerged(
  repo: Installation,
  { number, mergedAt }: { number: number; mergedAt: string },
): Promise<{ mergedBy: string; decidedAt?: string }> {
  const events = await repo.client.list('GET /issues/{number}/events', { number }, z.array(issueEvent));
  // Just after a merge, its event may not be listed yet.
  const mergedBy =
    events.find(({ event }) => event === 'merged')?.actor ??
    (await repo.client.call('GET /pulls/{number}', { number }, z.object({ merged_by: login }))).merged_by;
  const askedAt = whenAskedToMerge(events, mergedAt);
  if (!askedAt) return { mergedBy };

  const later = (await approvingReviews(repo, number)).filter(({ at }) => askedAt < at && at <= mergedAt);
  // Anyone may review a public repository's pull request.
  for (const { author, at } of later.sort((a, b) => b.at.localeCompare(a.at)))
    if (await canWrite(repo, author)) return { mergedBy, decidedAt: at };
  return { mergedBy, decidedAt: askedAt };
}

function whenAskedToMerge(events: IssueEvent[], mergedAt: string): string | undefined {
  const isEnabling = ({ event }: IssueEvent) => /^auto_(merge|squash|rebase)_enabled$/.test(event);
  // The merge itself may be logged as the end of auto-merge.
  const isDisabling = ({ event, created_at }: IssueEvent) => event === 'auto_merge_disabled' && created_at < mergedAt;
  const enabled = events.slice(events.findLastIndex(isDisabling) + 1).findLast(isEnabling);
  return (enabled ?? events.findLast(({ event }) => event === 'added_to_merge_queue'))?.created_at;
}
