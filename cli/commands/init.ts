import { join } from 'node:path';
import { groupBy } from '../../functions/model/group-by.ts';
import { few, harmless } from '../../functions/report/text.ts';
import { userTools } from '../../functions/wiring/local.ts';
import { checkStacks, closingCount } from '../onboarding/check.ts';
import { type InitOptions, initRepository } from '../onboarding/init.ts';
import type { Proposal } from '../onboarding/proposal.ts';
import { print } from '../terminal.ts';
import { isFailing, printChecked } from '../validation.ts';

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
  printChecked(checked, options);
  print(closingCount(findings, checked));
  return checked.some(isFailing) ? 1 : 0;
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
