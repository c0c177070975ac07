import { type InitOptions, initRepository } from '../../../cli/onboarding/init.ts';
import { folderCheckout } from '../../../functions/manifests/folder-checkout.ts';
import { renderStack } from '../../../functions/manifests/render.ts';
import { readStacksFile } from '../../../functions/manifests/stacks-file.ts';
import { userTools } from '../../../functions/wiring/local.ts';
import { configMap, yaml } from '../../sandbox/manifests.ts';

export const plain = (...folders) =>
  Object.fromEntries(folders.map((folder) => [`${folder}/a.yaml`, yaml(configMap('a'))]));

/** Runs init, and reads back what it wrote. */
export async function init(folder, files, options: InitOptions & { offline?: boolean } = {}) {
  await folder.write(files);
  const tools = userTools({ offline: true, ...options });
  const { leftOut, proposals, notes = [] } = await initRepository(folder.path, tools, options);
  const checkout = folderCheckout(folder.path);
  const all = (await readStacksFile(checkout)).stacks;
  const stacks = Object.fromEntries(all.map((stack) => [stack.name, stack]));
  return {
    stacks,
    /** Of each unresolved stack, what each sentence starts with. */
    unresolved: Object.fromEntries(
      all
        .filter((stack) => stack.unresolved)
        .map(({ name, unresolved }) => [name, unresolved.map((each) => each.split(/[:,.] /)[0])]),
    ),
    notesOn: (stack) => proposals.find(({ name }) => name === stack).notes.join('\n'),
    said: [...notes, ...leftOut.map(({ path, reason }) => `${path}: ${reason}`)].join('\n'),
    async render(name) {
      const { manifests, errors } = await renderStack(checkout, stacks[name], tools);
      if (errors.length > 0) throw new Error(errors[0].message);
      return manifests.map(({ object }) => object);
    },
  };
}
