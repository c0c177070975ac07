import { expect } from 'vitest';
import { groupBy } from '../../functions/model/group-by.ts';
import type { Lab } from '../soak/lab.ts';
import { matrixFaults, rehearse, runMatrix } from '../soak/matrix.ts';
import { Tally } from '../soak/tally.ts';

/** Kinds of call, by what their names match. They are in two halves so that two processes share the work. */
export const kinds = {
  cluster: [
    /kubernetes (discover|get)/,
    /kubernetes list/,
    /kubernetes dry-run/,
    /kubernetes write/,
    /kubernetes delete/,
    /github read/,
    /github write/,
  ],
  storage: [
    /s3 write state/,
    /s3 write (document|marker)/,
    /s3 read/,
    /s3 list/,
    /s3 delete/,
    /dynamodb PutItem/,
    /dynamodb DeleteItem/,
  ],
};

/** The faults are spread over the calls of a kind. `npm run soak` gives every fault to every call. */
export async function expectEachFaultSurvived(lab: Lab, half: RegExp[]): Promise<void> {
  const byKind = groupBy(await rehearse(lab), ({ name }) =>
    Object.values(kinds)
      .flat()
      .find((kind) => kind.test(name)),
  );
  expect(byKind.get(undefined)).toBeUndefined();
  const cases = half.flatMap((kind) => {
    const places = byKind.get(kind);
    return matrixFaults.map((fault, index) => {
      const first = Math.floor((index * places.length) / matrixFaults.length);
      return { fault, places: [...places.slice(first), ...places.slice(0, first)] };
    });
  });
  const tally = new Tally();
  await runMatrix(lab, cases, tally, 3);
  expect(tally.breaches).toEqual([]);
  expect(tally.faults).toBe(half.length * matrixFaults.length);
}
