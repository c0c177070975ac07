import type { CorrectionResult } from '../model/drift.ts';
import { describeProblem } from '../model/errors.ts';
import { describeTouched } from './drift.ts';
import { list, page, share } from './markdown/fit.ts';
import { code, commit, prose } from './markdown/syntax.ts';
import { count } from './text.ts';

/** Says what a correction reverted and who had set it, or why it did not. */
export function correctionReply(stack: string, result: CorrectionResult): string {
  const { hold, reverted, errors, left } = result;
  if (hold) return `Lockstep did not revert drift in ${code(stack)}. ${prose(hold)}`;
  const applied = `its applied commit ${commit(result.commit ?? '')}`;
  if (reverted.length + errors.length + left === 0) return `Nothing in ${code(stack)} has drifted from ${applied}.`;

  const lines = <T>(heading: string, items: T[], show: (item: T) => string) =>
    list(
      heading,
      items,
      (item) => ({ text: `- ${show(item)}` }),
      (rest) => `Not listed here: ${count(rest.length, 'more line')}.`,
    );
  const done = lines(`Lockstep put these in ${code(stack)} back to ${applied}:`, reverted, (field) =>
    describeTouched(field, code),
  );
  const failed = lines(`Lockstep could not revert all drift in ${code(stack)}:`, errors, (error) =>
    prose(describeProblem(error)),
  );
  const rest = `It left ${count(left, 'drifted object')} in ${code(stack)} alone. A correction never deletes or replaces an object, waits for one that is being deleted, or keeps fighting over a field.`;
  const body = share([
    { section: done, rank: 1, floor: 8000 },
    { section: failed, rank: 0, floor: 0 },
    left > 0 && errors.length === 0 ? rest : '',
  ]);
  return page(body, 'lockstep history').text;
}
