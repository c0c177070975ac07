import * as z from 'zod';

export const place = z.object({
  /** From the repository's root, with forward slashes. */
  file: z.string(),
  line: z.number().optional(),
});
export type Place = z.infer<typeof place>;

/** Something to tell a person. The message gives the cause and the way out, and never holds a secret value. */
export const problem = z.object({ message: z.string(), ...place.partial().shape });
export type Problem = z.infer<typeof problem>;

/** A failure that Lockstep understands, so people get its problems and no stack trace. */
export class LockstepError extends Error {
  override readonly name: string = 'LockstepError';
  readonly problems: Problem[];

  constructor(problems: string | Problem | Problem[], options?: ErrorOptions) {
    const list = typeof problems === 'string' ? [{ message: problems }] : [problems].flat();
    super(list.map(describeProblem).join('\n'), options);
    this.problems = list;
  }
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
  return error instanceof LockstepError ? error.problems : [{ message: messageOf(error) }];
}
