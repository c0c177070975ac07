import { nameOf } from '../../functions/model/object.ts';
import { jsonText } from '../../functions/report/json.ts';
import { count, harmless } from '../../functions/report/text.ts';
import { rebuildState } from '../../functions/stacks/rebuild.ts';
import { type FolderOptions, openFolder } from '../../functions/wiring/local.ts';
import { idDocument, splitArguments } from '../state-arguments.ts';
import { type Output, personAtTerminal, print, progressLog } from '../terminal.ts';

export async function stateRebuild(
  args: string[],
  options: FolderOptions & Output & { dryRun?: boolean; owner?: string },
): Promise<number> {
  const { folder, patterns } = splitArguments(args);
  const { dryRun = false, owner } = options;
  const { workspace, chosen } = await openFolder(folder, options, progressLog);
  const rebuilding = { patterns: patterns.length > 0 ? patterns : ['*'], dryRun, owner, person: personAtTerminal() };

  const stacks = [];
  for (const stack of chosen) {
    const { state, warnings } = await rebuildState(workspace, stack, rebuilding);
    stacks.push({
      name: stack.name,
      objects: state.objects.map(idDocument),
      pending: state.pending.map(idDocument),
      warnings,
    });
  }

  if (options.json) print(jsonText({ stacks }));
  for (const { name, objects, warnings } of options.json ? [] : stacks) {
    print(`${name}: state ${dryRun ? 'would hold' : 'now holds'} ${count(objects.length, 'object')}`);
    for (const object of objects) print(`  ${harmless(nameOf(object))}`);
    for (const warning of warnings) progressLog.info(warning);
  }
  return 0;
}
