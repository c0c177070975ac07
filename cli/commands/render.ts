import type { Stack } from '../../functions/config/stacks.ts';
import { decryptedPatterns, Sensitivity } from '../../functions/engine/fields/sensitive.ts';
import { Offline } from '../../functions/manifests/remote/fetcher.ts';
import type { Rendering } from '../../functions/manifests/rendering.ts';
import { unresolvedProblems } from '../../functions/manifests/unresolved.ts';
import { describeProblem, problemsOf } from '../../functions/model/errors.ts';
import { idOf, type KubeObject, type Manifest } from '../../functions/model/object.ts';
import { problemsText } from '../../functions/report/terminal.ts';
import { renderChecked } from '../../functions/stacks/validate.ts';
import { type FolderOptions, openFolder } from '../../functions/wiring/local.ts';
import { print, progressLog, styleOf, tell } from '../terminal.ts';
import { renderEach } from '../validation.ts';
import { manifestText } from '../yaml-text.ts';

/** A stack with errors prints no object, because a part of them could pass for all. */
export async function render(folder: string, options: FolderOptions): Promise<number> {
  const { workspace, chosen } = await openFolder(folder, options, progressLog);
  const renderOne = async (stack: Stack) => ({ stack, ...(await renderChecked(workspace, stack).catch(notRendered)) });
  const stacks = await renderEach(chosen, renderOne);
  for (const { stack, manifests, errors, warnings } of stacks) {
    const remarks = [...unresolvedProblems(stack).map(describeProblem), ...warnings];
    for (const remark of remarks) progressLog.info(`${stack.name}: ${remark}`);
    if (errors.length > 0) tell(`${stack.name}\n${problemsText(errors, styleOf(process.stderr))}\n`);
    else if (manifests.length > 0) print(stackText(stack, manifests));
  }
  return stacks.some(({ errors }) => errors.length > 0) ? 1 : 0;
}

function notRendered(error: unknown): Rendering {
  return error instanceof Offline
    ? { manifests: [], errors: [], warnings: [`Not rendered. ${error.message}`] }
    : { manifests: [], errors: problemsOf(error), warnings: [] };
}

function stackText(stack: Stack, manifests: Manifest[]): string {
  const heading = `# Stack: ${stack.name} (default namespace: ${stack.namespace})`;
  return manifests
    .flatMap((manifest) => [...(manifest.otherForms ?? []), manifest])
    .map((manifest) => `---\n${heading}\n${manifestText(masked(stack, manifest))}`)
    .join('')
    .replace(/\n$/, '');
}

/** Only a cluster knows whether a kind has a namespace, so a `sensitive` rule counts if it matches either way. */
function masked(stack: Stack, manifest: Manifest): KubeObject {
  const id = idOf(manifest.object);
  const within = (namespace: string) =>
    new Sensitivity({ ...id, namespace }, stack.sensitive, decryptedPatterns(manifest));
  const sensitivity = within(id.namespace || stack.namespace).with(within(''));
  return { ...manifest.object, ...sensitivity.mask(manifest.object) };
}
