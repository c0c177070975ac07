import pMap from 'p-map';
import { jsonText } from '../../functions/report/json.ts';
import { problemsText } from '../../functions/report/terminal.ts';
import { count } from '../../functions/report/text.ts';
import { validateStack } from '../../functions/stacks/validate.ts';
import { type FolderOptions, openFolder } from '../../functions/wiring/local.ts';
import { type Output, print, progressLog, styleOf, withProgress } from '../terminal.ts';

export async function validate(folder: string, options: FolderOptions & Output): Promise<number> {
  const { workspace, chosen } = await openFolder(folder, options, progressLog);
  const stacks = await withProgress('Rendering', chosen.length, (done) =>
    pMap(chosen, (stack) => validateStack(workspace, stack).finally(done), { concurrency: 4 }),
  );
  const invalid = stacks.filter(({ errors }) => errors.length > 0);
  if (options.json) {
    print(jsonText({ stacks }));
  } else {
    for (const { name, warnings } of stacks) for (const warning of warnings) progressLog.info(`${name}: ${warning}`);
    for (const { name, errors } of invalid) print(`${name}\n${problemsText(errors, styleOf())}\n`);
    const objects = stacks.reduce((sum, { objectCount }) => sum + objectCount, 0);
    const skipped = stacks.filter(({ notChecked }) => notChecked).length;
    const all = count(stacks.length - skipped, 'stack');
    print(
      invalid.length > 0 ? `Errors in ${invalid.length} of ${all}.` : `Valid: ${all}, ${count(objects, 'object')}.`,
    );
    if (skipped > 0)
      print(`Not checked${options.offline ? ', because of --offline' : ''}: ${count(skipped, 'stack')}.`);
  }
  return invalid.length > 0 ? 1 : 0;
}
