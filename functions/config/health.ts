import * as z from 'zod';

// An editor takes an unquoted true for a boolean.
const expression = z
  .string()
  .min(1)
  .meta({ type: ['string', 'boolean'] });

/** Flux's `healthCheckExprs`, and `suspended`. */
export const healthRule = z.strictObject({
  apiVersion: z
    .string()
    .regex(/^([a-z\d*.-]+\/(v\d\w*|\*)|v\d\w*)$/, 'write a group and a version, such as example.com/v1, or only v1')
    .describe('The rule holds for every version of this group. * matches anything.'),
  kind: z
    .string()
    .regex(/^[A-Za-z*][\w*-]*$/, 'write only the kind, such as Certificate')
    .optional()
    .describe('By default, every kind of the group. * matches anything.'),
  inProgress: expression.optional().describe('CEL. True while the object is changing.'),
  failed: expression.optional().describe('CEL. True if waiting longer would not help.'),
  suspended: expression.optional().describe('CEL. True while the object waits for a person.'),
  current: expression.describe('CEL. True once the object is healthy.'),
});
export type HealthRule = z.infer<typeof healthRule>;

/** In the order in which they are asked. The first that is true decides. */
export const healthExpressions = ['inProgress', 'failed', 'suspended', 'current'] as const;

/** Keys of a stack, which the top of lockstep.yaml can set for all stacks. */
export const healthKeys = {
  health: z.array(healthRule).optional().describe("Rules that say when objects are healthy. They override Lockstep's."),
  healthScripts: z
    .string()
    .min(1)
    .optional()
    .describe("A folder of Argo CD's Lua scripts, from the root of the repository or pinned like a remote base."),
};
