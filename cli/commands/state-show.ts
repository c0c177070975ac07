import { nameOf } from '../../functions/model/object.ts';
import { jsonText } from '../../functions/report/json.ts';
import { count, harmless } from '../../functions/report/text.ts';
import { matching } from '../../functions/stacks/forget.ts';
import { type FolderOptions, openStore } from '../../functions/wiring/local.ts';
import { knownStacks } from '../known-stacks.ts';
import { idDocument, splitArguments } from '../state-arguments.ts';
import { type Output, print } from '../terminal.ts';

export async function stateShow(args: string[], options: FolderOptions & Output): Promise<number> {
  const { folder, patterns } = splitArguments(args);
  const store = await openStore(folder, options);
  const wanted = patterns.length > 0 ? patterns : ['*'];
  const stacks = [];
  for (const name of await knownStacks(store, folder, options.stack)) {
    const { objects = [], pending = [] } = (await store.states.read(name)) ?? {};
    stacks.push({
      name,
      objects: matching(objects, wanted).map(idDocument),
      pending: matching(pending, wanted).map(idDocument),
    });
  }

  if (options.json) print(jsonText({ stacks }));
  for (const { name, objects, pending } of options.json ? [] : stacks) {
    print(`${name}: ${count(objects.length, 'object')} confirmed`);
    for (const object of objects) print(`  ${harmless(nameOf(object))}  ${object.uid}`);
    if (pending.length > 0) print('  Pending, because a write to them may have landed or may still land:');
    for (const object of pending) print(`    ${harmless(nameOf(object))}`);
  }
  return 0;
}
