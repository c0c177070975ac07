import { TransientError } from '../../model/errors.ts';

export class GitHubError extends TransientError {
  override readonly name = 'GitHubError';
  /** Undefined when no whole answer came. */
  readonly status: number | undefined;
  /** GitHub's clock when it answered, in milliseconds since 1970. */
  readonly serverTime: number | undefined;

  constructor(message: string, status?: number, serverTime?: number) {
    super(message);
    this.status = status;
    this.serverTime = serverTime;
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

/** The installation lacks a permission that only some features need. */
export class NotPermitted extends TransientError {
  override readonly name = 'NotPermitted';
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

/** A 5xx, or no whole answer. */
export function isServerFailure(error: unknown): boolean {
  return error instanceof GitHubError && (error.status === undefined || error.status >= 500);
}
