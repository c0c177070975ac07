import { timings } from '../../config/timings.ts';
import type { NewCheck } from '../../ports/forge.ts';
import { checkName } from '../../report/check.ts';
import type { JobContext } from '../context.ts';

/** Starts this deployment's check on a commit, and gives its id. */
export function beginCheck({ repo, store, services }: JobContext, check: Omit<NewCheck, 'name'>): Promise<number> {
  // A request that was repeated may still land, and start a check that nobody concludes. A later one takes its place.
  const onRepeat = async () => {
    const at = store.clock.now() + timings.landing;
    await store.schedule.add({ kind: 'suite', commit: check.commit }, { at, since: at, failures: 0 });
  };
  return repo.startCheck({ ...check, name: checkName(services.config.name) }, onRepeat);
}
