import type { Run } from '../functions/model/run.ts';

/** Scripts rely on these keys, so they are picked and none leaks in from the stored format. */
export function runDocument({ by, commit, startedAt, finishedAt, status }: Run) {
  return { by, commit: commit ?? null, startedAt, finishedAt: finishedAt ?? null, status };
}

export function describeSource({ by, commit }: Run): string {
  return commit ? `${commit.slice(0, 7)} by ${by}` : `from a terminal by ${by}`;
}

/** A note below a row. An error can have several lines. */
export function indented(note: string): string[] {
  return note.split('\n').map((line, index) => `${index === 0 ? '  ' : '    '}${line}`);
}
