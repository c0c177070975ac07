import type { PullRequestPlan } from '../../model/pull-request-plan.ts';
import type { PullRequest } from '../../ports/forge.ts';
import { planCheck } from '../../report/check.ts';
import { missingBranch } from '../branch/missing.ts';
import type { JobContext, Next } from '../context.ts';
import { beginCheck } from '../publish/check.ts';
import { publishPlan, showCommand } from '../publish/comment.ts';

/**
 * A pull request to another branch is none of Lockstep's business, unless that is the default branch and the configured
 * one does not exist. Silence would then pass for "no changes".
 */
export async function tellOfMissingBranch(context: JobContext, pull: PullRequest): Promise<Next> {
  const { repo, store, settings } = context;
  const { number, head } = pull;
  if (!pull.targetsDefaultBranch || (await repo.branchTip(settings.branch))) return undefined;
  const errors = [{ message: missingBranch(settings).message }];
  const plan: PullRequestPlan = { outcome: 'planned', head, base: head, stacks: [], errors, warnings: [] };
  // No plan is stored, so the pull request gets a real one once the configuration is right.
  const record = await store.pulls.edit(String(number), {});
  await record.save({ plan: undefined, shown: undefined });
  await publishPlan(context, pull, record.content, plan);
  const id = await beginCheck(context, {
    commit: head,
    rerun: { kind: 'pull', number, replan: true },
    title: 'Planning',
  });
  await repo.updateCheck(id, planCheck({ plan, showCommand: showCommand(store, number) }));
  return undefined;
}
