import { readFileSync } from 'node:fs';
import { sqsQueue } from '../adapters/aws/queue.ts';
import { jsonLog } from '../adapters/log.ts';
import { operatorConfig } from '../config/operator.ts';
import { type CommonVariables, deferred } from '../config/variables.ts';

/** What every function but `render` has. Each adds the rest in its own file, to keep its bundle small. */
export function commonServices(variables: CommonVariables) {
  const queueUrls = { plan: variables.LOCKSTEP_PLAN_QUEUE, apply: variables.LOCKSTEP_APPLY_QUEUE };
  return {
    config: operatorConfig.parse(JSON.parse(readFileSync(variables.LOCKSTEP_CONFIG, 'utf8'), fillIn)),
    queue: sqsQueue(queueUrls),
    queueUrls,
    log: jsonLog((line) => process.stdout.write(line), variables.LOCKSTEP_STACK),
  };
}

function fillIn(_key: string, value: unknown): unknown {
  const name = deferred.safeParse(value).data?.$variable;
  return name ? process.env[name] : value;
}
