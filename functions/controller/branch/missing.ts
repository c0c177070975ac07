import type { RepositoryConfig } from '../../config/operator.ts';
import { TransientError } from '../../model/errors.ts';

export function missingBranch({ name, branch }: RepositoryConfig): TransientError {
  return new TransientError(
    `${name} has no branch ${branch}, so nothing is planned or applied. Lockstep's operator must set this repository's branch in Lockstep's configuration.`,
  );
}
