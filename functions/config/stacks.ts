import * as z from 'zod';
import { parseFieldPattern } from '../model/field-pattern.ts';
import { type Freeze, freeze } from './freezes.ts';
import { healthKeys } from './health.ts';
import { kustomize } from './kustomize.ts';
import { type Policy, policy } from './policies.ts';

export const stacksFileName = 'lockstep.yaml';

const nameRule = 'use up to 128 letters, digits, ".", "_" and "-", starting with a letter or digit';

/** A name becomes part of a storage key and of a comment command, so it stays plain. */
export const stackName = z.string().regex(/^[A-Za-z0-9][\w.-]{0,127}$/, nameRule);

const fieldPattern = z
  .string()
  .refine(parseFieldPattern, 'write a path such as spec.containers[*].image or metadata.annotations["example.com/*"]');

const fieldRule = z.strictObject({
  objects: z.string().default('*').describe('Which objects, as Kind/namespace/name or Kind/name. * matches anything.'),
  fields: z.array(fieldPattern).min(1).describe('Paths into those objects. * matches any key or list item.'),
});
export type FieldRule = z.infer<typeof fieldRule>;

const objectPattern = z
  .string()
  .regex(/^[^/\s]+(\/[^/\s]+){1,2}$/, 'write Kind/namespace/name, or Kind/name for a cluster-scoped kind');

const helm = z.strictObject({
  chart: z
    .string()
    .min(1)
    .optional()
    .describe("The chart's name in repository. Without repository, its path from the stack's folder."),
  repository: z.string().min(1).optional().describe('An https:// chart repository, or an oci:// registry and path.'),
  version: z.string().min(1).optional().describe('The exact version to take from repository.'),
  release: z.string().min(1).optional().describe("The release's name. By default, the stack's."),
  valuesFiles: z
    .array(z.string().min(1))
    .optional()
    .describe("Paths from the stack's folder. A later file overrides an earlier one. By default, values.yaml."),
  values: z.record(z.string(), z.unknown()).optional().describe('Values that override those of the files.'),
  lookup: z
    .array(objectPattern)
    .optional()
    .describe("The objects that the chart's lookup may read, as Kind/namespace/name or Kind/name. * matches anything."),
});

export const stack = z.strictObject({
  name: stackName,
  path: z.string(),
  cluster: z.string().min(1).describe("One of the operator's clusters. In the CLI, a kubeconfig context."),
  namespace: z.string().min(1).default('default').describe('For namespaced objects that name none.'),
  serviceAccount: z
    .string()
    .min(1)
    .optional()
    .describe("Impersonated for every request of the stack: NAME in the stack's namespace, or NAMESPACE/NAME."),
  namespaces: z
    .array(z.string().min(1))
    .min(1)
    .optional()
    .describe(
      'The only namespaces that the stack may reach, and nothing else that is cluster-scoped. * matches anything.',
    ),
  apply: z.enum(['auto', 'manual', 'off']).default('auto').describe('Apply on merge, on command, or never.'),
  drift: z
    .enum(['report', 'correct'])
    .default('report')
    .describe('Whether the drift check only reports what changed outside Git, or also reverts it.'),
  onFailure: z
    .enum(['stay', 'rollback'])
    .optional()
    .describe(
      'With rollback, the service goes back to the last healthy commit when a rollout fails. By default, stay.',
    ),
  dependsOn: z.array(stackName).default([]),
  required: z.boolean().default(true).describe('Whether an unreachable cluster fails the check.'),
  allowEmpty: z.boolean().default(false).describe('Lets a stack that renders nothing remove all its objects.'),
  healthTimeout: z.number().int().min(1).default(600).describe('Seconds that a rollout may take.'),
  ...healthKeys,
  ignore: z.array(fieldRule).default([]).describe('Fields that are set on create and then left to others.'),
  sensitive: z.array(fieldRule).default([]).describe("Fields that are masked like a Secret's values."),
  recursive: z.boolean().default(true).describe('Whether a plain folder includes its subfolders.'),
  exclude: z
    .array(z.string().min(1))
    .default([])
    .describe(
      "Files and folders that a plain folder leaves out, as paths from the stack's folder. * matches anything.",
    ),
  substitute: z
    // Each is read as text, but an editor takes an unquoted 3 for a number.
    .record(z.string(), z.string().meta({ type: ['string', 'number', 'boolean'] }))
    .optional()
    .describe('Values for the variables in the rendered manifests. Without this or substituteFrom, none is replaced.'),
  substituteFrom: z
    .array(z.string().min(1))
    .optional()
    .describe(
      'Files of variables, from the root of the repository. A later one overrides, and substitute overrides all.',
    ),
  helm: helm.optional().describe('Which chart to render, and with what values.'),
  kustomize: kustomize.optional().describe('Changes that kustomize makes to the folder, or to what the chart renders.'),
  omit: z
    .array(objectPattern)
    .optional()
    .describe(
      'Objects that Lockstep never applies or deletes, and forgets if it applied them, as Kind/namespace/name or Kind/name. * matches anything.',
    ),
  createNamespace: z
    .boolean()
    .optional()
    .describe("Creates the stack's namespace if it is missing. Lockstep never owns, changes or deletes it."),
  unresolved: z
    .array(z.string().min(1))
    .optional()
    .describe('What a person must still settle. While it lists anything, the stack fails validate, plan and apply.'),
});
export type Stack = z.infer<typeof stack> & {
  /** Those at the top of lockstep.yaml that cover this stack. */
  policies?: Policy[];
  /** All that cover its cluster, because a freeze on another stack keeps this one from adopting that stack's objects. */
  freezes?: Freeze[];
  /** It is listed under `retired`, and so declares nothing. */
  retired?: true;
};

/** As NAMESPACE/NAME. */
export function serviceAccountOf({ serviceAccount, namespace }: Stack): string | undefined {
  return !serviceAccount || serviceAccount.includes('/') ? serviceAccount : `${namespace}/${serviceAccount}`;
}

/** A stack as it is written, where one entry can stand for many folders. */
export const stackEntry = stack.extend({
  name: z
    .string()
    .regex(/^([A-Za-z0-9]|\{\d+\})([\w.-]|\{\d+\}){0,127}$/, nameRule)
    .describe('Names the stack and its state. {1}, {2} and so on stand for what each * in path matched.'),
  path: z.string().describe('The folder, from the root of the repository. With *, a stack for each matching folder.'),
  dependsOn: z
    .array(z.string().min(1))
    .default([])
    .describe('Stacks that must be applied and healthy at a commit first. * matches anything.'),
});

export const stacksFile = z.strictObject({
  stacks: z.array(stackEntry).describe('Each a folder applied to one cluster.'),
  dashboard: z
    .boolean()
    .optional()
    .describe('Keeps one issue that says what needs a person, and what each stack runs. Commands work in it.'),
  retired: z
    .array(stack.pick({ name: true, cluster: true, namespace: true, serviceAccount: true }))
    .optional()
    .describe('Former stacks whose objects Lockstep deletes. An item does nothing once they are gone, so it can stay.'),
  freezes: z.array(freeze).optional().describe('Times in which nothing is applied, unless a person overrides that.'),
  policies: z.array(policy).optional().describe('Rules that each change of a plan must meet.'),
  ...healthKeys,
});
