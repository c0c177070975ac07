import type { LockstepProps } from './index.ts';

// Edit this file, then run `npx cdk deploy`. docs/reference/props.md has every option.
export const config: LockstepProps = {
  repositories: [{ name: 'example/shop', branch: 'main', clusters: [{ name: 'staging' }] }],
  clusters: {
    staging: { eks: { name: 'staging' } },
  },
  // All that a new AWS account may have. Raise it if your quota allows.
  concurrency: 10,
};
