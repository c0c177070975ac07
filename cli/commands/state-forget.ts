import { InputError } from '../../functions/model/errors.ts';
import { nameOf } from '../../functions/model/object.ts';
import { jsonText } from '../../functions/report/json.ts';
import { count, harmless } from '../../functions/report/text.ts';
import { soleStack } from '../../functions/stacks/choose.ts';
import { forgetObjects } from '../../functions/stacks/forget.ts';
import { type FolderOptions, openFolder, openStore } from '../../functions/wiring/local.ts';
import { knownStacks } from '../known-stacks.ts';
import { idDocument, splitArguments } from '../state-arguments.ts';
import { type Output, personAtTerminal, print, progressLog } from '../terminal.ts';

export async function stateForget(
  args: string[],
  options: FolderOptions & Output & { dryRun?: boolean; stateOnly?: boolean },
): Promise<number> {
  const { folder, patterns } = splitArguments(args);
  if (patterns.length === 0)
    throw new InputError("Say which objects to forget, such as 'Deployment/shop/*', or '*' for all.");
  const { dryRun = false, stateOnly, context } = options;
  const store = await openStore(folder, options);
  const workspace =
    stateOnly || dryRun
      ? undefined
      : (await openFolder(folder, { ...options, stack: undefined }, progressLog)).workspace;
  const person = personAtTerminal();

  const stacks = [];
  for (const name of await knownStacks(store, folder, options.stack)) {
    const stack = workspace?.find(name) ?? soleStack('', context, name);
    const connect = workspace && ((guardWrite: () => void) => workspace.connect(stack, { guardWrite }));
    stacks.push({
      name,
      forgotten: (await forgetObjects(store, name, { patterns, dryRun, person, connect })).map(idDocument),
    });
  }
  const touched = stacks.filter(({ forgotten }) => forgotten.length > 0);
  if (touched.length === 0)
    throw new InputError(
      `Nothing in state matches ${patterns.join(' ')}. \`lockstep state show\` lists what there is.`,
    );

  if (options.json) print(jsonText({ stacks }));
  for (const { name, forgotten } of options.json ? [] : touched) {
    print(`${name}: ${dryRun ? 'would forget' : 'forgot'} ${count(forgotten.length, 'object')}`);
    for (const object of forgotten) print(`  ${harmless(nameOf(object))}`);
  }
  return 0;
}
