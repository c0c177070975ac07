import * as z from 'zod';
import { access } from './access-entries.ts';

/** The name of the CloudFormation output that lists a deployment's resources. The CLI finds them through it. */
export const deploymentOutput = 'LockstepDeployment';

export const deployment = z.object({
  version: z.literal(1),
  bucket: z.string(),
  table: z.string(),
  queues: z.object({ plan: z.string(), apply: z.string() }),
  deadLetterQueues: z.object({ plan: z.string(), apply: z.string() }),
  /** The first holds {"appId", "privateKey"} as JSON, the second plain text. Neither has a value until setup has run. */
  secrets: z.object({ app: z.string(), webhook: z.string() }),
  webhookUrl: z.string(),
  /** The first release's output lacks `sweep` and `roles`. */
  functions: z.object({ plan: z.string(), apply: z.string(), sweep: z.string().optional() }),
  /** The ARNs that need an access entry in each EKS cluster, with these groups if there are any. */
  roles: z.object({ plan: z.string(), apply: z.string() }).optional(),
  kubernetesGroups: access.shape.groups,
  /** The most invocations that the functions can have under way together. */
  concurrency: z.number(),
});
export type Deployment = z.infer<typeof deployment>;

/** Invokes a function directly, to learn its configuration or what it can reach. `sweep` answers only `all`. */
export const inspection = z.union([
  z.object({ inspect: z.enum(['config', 'clusters']) }),
  z.object({
    inspect: z.literal('all'),
    webhookUrl: z.string(),
    access: access.optional(),
    notify: z.boolean().optional(),
  }),
]);
export type Inspection = z.infer<typeof inspection>;
