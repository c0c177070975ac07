import { InputError } from '../../functions/model/errors.ts';
import { planJson } from '../../functions/report/json.ts';
import { planText } from '../../functions/report/terminal.ts';
import { chooseNames } from '../../functions/stacks/choose.ts';
import { type FolderOptions, openStore } from '../../functions/wiring/local.ts';
import { type Output, print, progressLog, styleOf, tell } from '../terminal.ts';

export async function show(name: string, options: FolderOptions & Output): Promise<number> {
  const id = /^#?(\d{1,12}|[0-9a-f]{40})$/.exec(name)?.[1];
  if (!id) throw new InputError(`${name} is neither a pull request's number nor a commit's whole id.`);
  const store = await openStore('.', options);
  const plan = (await (id.length === 40 ? store.commits : store.pulls).read(id))?.plan;
  if (!plan) throw new InputError(`No plan of ${name} is stored in ${store.url}. Check --state. Old plans expire.`);
  if (plan.outcome !== 'planned') {
    throw new InputError(
      `Commit ${plan.head} was not planned, because ${plan.outcome === 'fork' ? 'it is from a fork' : 'it has a merge conflict'}.`,
    );
  }

  const names = chooseNames(
    plan.stacks.map(({ name }) => name),
    options.stack,
    'The plan has',
  );
  const stacks = plan.stacks.filter(({ name }) => names.includes(name));
  tell(`Commit ${plan.head}, merged into ${plan.base}${plan.outOfDate ? ' (out of date)' : ''}`);
  for (const warning of plan.warnings) progressLog.info(warning);
  if (plan.errors.length > 0) throw new InputError(plan.errors);
  print(options.json ? planJson(stacks, plan.controls) : planText(stacks, styleOf(), plan.controls));
  return 0;
}
