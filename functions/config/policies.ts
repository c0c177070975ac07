import * as z from 'zod';
import { matchesAny } from '../model/field-pattern.ts';

const patterns = z.array(z.string().min(1)).min(1);

export const policy = z.strictObject({
  name: z
    .string()
    .regex(/^[A-Za-z0-9][\w.-]{0,62}$/, 'use up to 63 letters, digits, ".", "_" and "-"')
    .describe('Names the policy in a plan.'),
  objects: z
    .string()
    .regex(
      /^(\*|[A-Z*][\w*-]*(\*|\/[^,]+))$/,
      'write one pattern, as Kind/namespace/name or Kind/name, such as Deployment/*',
    )
    .default('*')
    .describe('Which objects it judges, as Kind/namespace/name or Kind/name. * matches anything.'),
  stacks: patterns.optional().describe('Which stacks it judges. By default, all. * matches anything.'),
  clusters: patterns.optional().describe('Which clusters it judges. By default, all. * matches anything.'),
  actions: z
    .array(z.enum(['create', 'update', 'replace', 'adopt', 'delete']))
    .min(1)
    .optional()
    .describe('Which changes it judges. By default, all but deletes.'),
  expression: z
    .string()
    .min(1)
    // An editor takes an unquoted false for a boolean.
    .meta({ type: ['string', 'boolean'] })
    .describe('CEL over object, oldObject, action and stack. True if the change is allowed.'),
  message: z.string().min(1).optional().describe('Tells the author of a forbidden change what to do.'),
  level: z
    .enum(['error', 'warning'])
    .default('error')
    .describe('An error fails the plan and stops the apply. A warning is only shown.'),
});
export type Policy = z.infer<typeof policy>;

export function coversStack({ stacks, clusters }: Policy, stack: { name: string; cluster: string }): boolean {
  return matchesAny(stacks, stack.name) && matchesAny(clusters, stack.cluster);
}
