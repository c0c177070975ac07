import { execFile } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { InputError } from '../../functions/model/errors.ts';

/** Gives standard output. An error quotes only standard error, because the output can be a token. */
export function run(program: string, args: string[], cwd?: string): Promise<string> {
  return new Promise((resolve, reject) => {
    execFile(program, args, { cwd }, (error, stdout, stderr) => {
      if (!error) resolve(stdout.trim());
      else reject(new InputError(`${program} ${args.join(' ')} failed: ${stderr.trim() || error.code}`));
    });
  });
}

// A failed apply is tried again after a minute or two, and a busy deployment may take several tries.
const longestWaitMinutes = 10;

/** `what` completes "Waited until". */
export async function until(what: string, isDone: () => Promise<boolean>): Promise<void> {
  const deadline = Date.now() + longestWaitMinutes * 60_000;
  while (!(await isDone())) {
    if (Date.now() > deadline) {
      throw new InputError(
        `Waited ${longestWaitMinutes} minutes until ${what}. Run lockstep doctor, and read the log.`,
      );
    }
    await sleep(1000);
  }
}
