import pMap from 'p-map';
import type { StackPlan } from '../model/plan.ts';
import { shellQuoted } from '../report/shell.ts';
import type { Store } from '../store/store.ts';

/** For a command line that a person pastes into a shell. */
export function stateOption({ url }: Store): string {
  return `--state ${shellQuoted(url)}`;
}

/** Warns of stacks whose entry is gone. Their objects stay as they are, unless one of the plans adopts them. */
export async function warnOfRetired(store: Store, names: string[], plans: StackPlan[]): Promise<string[]> {
  const claimed = new Set(plans.flatMap(({ changes }) => changes.map(({ uid }) => uid)));
  const warn = async (name: string) => {
    const left = (await store.states.read(name))?.objects.filter(({ uid }) => !claimed.has(uid)).length;
    if (!left) return [];
    return (
      `The stack ${name} is not in lockstep.yaml any more, so its objects (${left}) stay in the cluster, unmanaged. ` +
      'To delete them, list its name and cluster under `retired`. ' +
      `To let them go, run \`lockstep state forget --stack ${name} '*' ${stateOption(store)}\`.`
    );
  };
  return (await pMap(names, warn, { concurrency: 8 })).flat();
}
