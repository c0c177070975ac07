import { join } from 'node:path';
import { groupBy } from '../../functions/model/group-by.ts';
import { problemsText } from '../../functions/report/terminal.ts';
import { count, few, harmless } from '../../functions/report/text.ts';
import { userTools } from '../../functions/wiring/local.ts';
import { checkStacks, closingCount } from '../onboarding/check.ts';
import { type InitOptions, initRepository } from '../onboarding/init.ts';
import type { Proposal } from '../onboarding/proposal.ts';
import { print, styleOf } from '../terminal.ts';

export async function init(folder: string, options: InitOptions & { offline?: boolean }): Promise<number> {
  const findings = await initRepository(folder, userTools(options), options);
  const { files = [], notes = [], proposals, leftOut } = findings;
  print(harmless(`Wrote ${few(files, 2, ({ file }) => join(folder, file))}.`));
  print('Every stack has apply: off, so merges change nothing yet. Check its cluster, which may be a guess.');
  for (const note of notes) print(harmless(note));
  for (const [reason, alike] of groupBy(leftOut, ({ reason }) => reason)) {
    print(harmless(`No stack for ${few(alike, 3, ({ path }) => path || '.')}: ${reason}`));
  }
  printAbout(proposals, 'Note on', ({ notes }) => notes);
  printAbout(proposals, 'Unresolved in', ({ settings }) => settings?.unresolved);
  print('');

  const checked = await checkStacks(folder, options);
  for (const { name, errors } of checked) if (errors.length > 0) print(`${name}\n${problemsText(errors, styleOf())}\n`);
  const failing = checked.filter(({ errors, isUnresolved }) => isUnresolved || errors.length > 0);
  const skipped = checked.filter(({ notChecked }) => notChecked).length;
  const all = count(checked.length - skipped, 'stack');
  const objects = checked.reduce((sum, { objectCount }) => sum + objectCount, 0);
  print(failing.length > 0 ? `Errors in ${failing.length} of ${all}.` : `Valid: ${all}, ${count(objects, 'object')}.`);
  if (skipped > 0) print(`Not checked, because of --offline: ${count(skipped, 'stack')}.`);
  print(closingCount(findings, checked));
  return failing.length > 0 ? 1 : 0;
}

/** Each sentence once, with the stacks that it is about. */
function printAbout(
  proposals: Proposal[],
  heading: string,
  sentencesOf: (proposal: Proposal) => string[] | undefined,
): void {
  const all = proposals.flatMap((proposal) =>
    (sentencesOf(proposal) ?? []).map((sentence) => ({ ...proposal, sentence })),
  );
  for (const [sentence, stacks] of groupBy(all, ({ sentence }) => sentence)) {
    print(harmless(`${heading} ${few(stacks, 3, ({ name }) => name)}: ${sentence}`));
  }
}
