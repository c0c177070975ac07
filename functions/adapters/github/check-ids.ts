import type { JobKey } from '../../model/job-key.ts';

// A check's external id says which job runs it again, because GitHub leaves the pull request out of a fork's events.

export function externalIdOf(key: JobKey): string {
  if (key.kind === 'pull') return `pull/${key.number}`;
  return key.kind === 'merge-group' ? `merge-group/${key.base}` : 'commit';
}

export function jobKeyOfCheck(externalId: string | null, commit: string): JobKey | undefined {
  const [kind, detail = ''] = externalId?.split('/') ?? [];
  if (kind === 'pull' && /^\d+$/.test(detail)) return { kind, number: Number(detail), replan: true };
  if (kind === 'merge-group' && detail) return { kind, commit, base: detail };
  return kind === 'commit' ? { kind, commit, rerun: true } : undefined;
}
