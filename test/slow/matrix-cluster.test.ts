import { test } from '../e2e/guarantees/fixtures.ts';
import { expectEachFaultSurvived, kinds } from './matrix.ts';

test('each fault, at each kind of call to the cluster and to GitHub, leaves state true', {
  timeout: 1_200_000,
}, async ({ lab }) => {
  await expectEachFaultSurvived(lab, kinds.cluster);
});
