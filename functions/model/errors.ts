import * as z from 'zod';

export const place = z.object({
  /** From the repository's root, with forward slashes. */
  file: z.string(),
  line: z.number().optional(),
});
export type Place = z.infer<typeof place>;

/** Something to tell a person. The message gives the cause and the remedy, and never holds a secret value. */
export const problem = z.object({ message: z.string(), ...place.partial().shape });
export type Problem = z.infer<typeof problem>;

// There are two kinds of error, with no common base, so that no `catch` can take one for the other. Any other error is
// a bug, and is handled like a transient one.

/** A person must fix this, and trying again would not help. It is shown, and it is final for its commit. */
export class InputError extends Error {
  override readonly name: string = 'InputError';
  readonly problems: Problem[];

  constructor(problems: string | Problem | Problem[], options?: ErrorOptions) {
    const list = typeof problems === 'string' ? [{ message: problems }] : [problems].flat();
    super(list.map(describeProblem).join('\n'), options);
    this.problems = list;
  }
}

/** GitHub, AWS, the network or a credential failed. That says nothing about a commit, so the work is tried again. */
export class TransientError extends Error {
  override readonly name: string = 'TransientError';
  /** When to come back, if the other side has said so. In milliseconds since 1970. */
  readonly retryAt?: number;
}

export function describePlace({ file, line }: Place): string {
  return line === undefined ? file : `${file}:${line}`;
}

export function describeProblem({ message, file, line }: Problem): string {
  return file === undefined ? message : `${describePlace({ file, line })}: ${message}`;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Node's code for a failure, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error ? String(error.code) : undefined;
}

export function problemsOf(error: unknown): Problem[] {
  return error instanceof InputError ? error.problems : [{ message: messageOf(error) }];
}

/** Undefined for a bug, whose message could quote anything. */
export function showableCause(error: unknown): string | undefined {
  return error instanceof InputError || error instanceof TransientError ? error.message : undefined;
}
