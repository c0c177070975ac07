import { TransientError } from '../../model/errors.ts';

export class GitHubError extends TransientError {
  override readonly name = 'GitHubError';
  /** Undefined when no whole answer came. */
  readonly status: number | undefined;

  constructor(message: string, status?: number) {
    super(message);
    this.status = status;
  }
}

export class RateLimited extends TransientError {
  override readonly name = 'RateLimited';
  override readonly retryAt: number;

  constructor(retryAt: number) {
    super(`GitHub's rate limit is used up until ${new Date(retryAt).toISOString()}.`);
    this.retryAt = retryAt;
  }
}

/** Undefined if GitHub answers with one of these statuses. */
export async function unless<T>(statuses: number[], call: Promise<T>): Promise<T | undefined> {
  try {
    return await call;
  } catch (error) {
    if (error instanceof GitHubError && statuses.some((status) => status === error.status)) return undefined;
    throw error;
  }
}
