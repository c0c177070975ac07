import { createContext, Script } from 'node:vm';

/** What one run of an expression or a script may cost. docs/guides/health.md lists them for users. */
export const limits = {
  ms: 1000,
  luaBytes: 32 * 1024 * 1024,
  /** Characters and list items that a CEL expression builds, all together. */
  celValues: 2_000_000,
};

export class OverLimit extends Error {
  override readonly name = 'OverLimit';
}

const call = new Script('work()');
const context = createContext({});

/** V8 ends the work wherever it is, also inside a regular expression or WebAssembly. No `finally` of the work runs then. */
export function withinTime<Result>(work: () => Result): Result {
  context.work = work;
  try {
    return call.runInContext(context, { timeout: limits.ms });
  } catch (error) {
    // The error is of the other context, so it is no instance of this one's Error.
    const code = typeof error === 'object' && error !== null && 'code' in error ? error.code : undefined;
    if (code === 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw new OverLimit(`it ran for more than ${limits.ms} ms`);
    throw error;
  } finally {
    context.work = undefined;
  }
}
