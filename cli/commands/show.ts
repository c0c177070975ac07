import { LockstepError } from '../../functions/model/errors.ts';
import { planJson } from '../../functions/report/json.ts';
import { planText } from '../../functions/report/terminal.ts';
import { chooseNames } from '../../functions/stacks/choose.ts';
import { type FolderOptions, openStore } from '../../functions/wiring/local.ts';
import { type Output, print, progressLog, styleOf, tell } from '../terminal.ts';

export async function show(name: string, options: FolderOptions & Output): Promise<number> {
  const id = /^#?(\d{1,12}|[0-9a-f]{40})$/.exec(name)?.[1];
  if (!id) throw new LockstepError(`${name} is neither a pull request's number nor a commit's whole id.`);
  const store = await openStore('.', options);
  const review = (await (id.length === 40 ? store.commits : store.pulls).read(id))?.review;
  if (!review)
    throw new LockstepError(`No plan of ${name} is stored in ${store.url}. Check --state. Old plans expire.`);
  if (review.outcome !== 'planned') {
    throw new LockstepError(
      `Commit ${review.head} was not planned, because ${review.outcome === 'fork' ? 'it is from a fork' : 'it has a merge conflict'}.`,
    );
  }

  const names = chooseNames(
    review.stacks.map(({ name }) => name),
    options.stack,
    'The plan has',
  );
  const stacks = review.stacks.filter(({ name }) => names.includes(name));
  tell(`Commit ${review.head}, merged into ${review.base}${review.outOfDate ? ' (out of date)' : ''}`);
  for (const warning of review.warnings) progressLog.info(warning);
  if (review.errors.length > 0) throw new LockstepError(review.errors);
  print(options.json ? planJson(stacks) : planText(stacks, styleOf()));
  return 0;
}
