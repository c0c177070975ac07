import { Token } from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import * as z from 'zod';
import { toDotPath } from 'zod/v4/core';
import { operatorConfig } from '../functions/config/operator.ts';
import type { LockstepProps } from './props.ts';
import { regionMistakes } from './region.ts';

const arn = (service: string, resource: string, example: string) =>
  z
    .string()
    .regex(new RegExp(`^arn:[a-z-]+:${service}:[a-z0-9-]*:\\d{12}:${resource}$`), `give an ARN like ${example}`);
const ids = (kind: string) => z.array(z.string().regex(new RegExp(`^${kind}-[0-9a-f]+$`), `write ${kind}-…`)).min(1);

const secretId = z.string().regex(/^[\w/+=.@:-]+$/, "give the secret's name or ARN, not its value");

const awsOptions = z.object({
  kubernetesGroups: z
    .array(z.string().regex(/^(?!system:)\S+$/, 'EKS takes no group that starts with system:'))
    .min(1)
    .optional(),
  vpc: z.strictObject({ subnetIds: ids('subnet'), securityGroupIds: ids('sg') }).optional(),
  kmsKeyArn: arn('kms', 'key/.+', 'arn:aws:kms:REGION:ACCOUNT:key/ID').optional(),
  alarmTopicArn: arn('sns', '[\\w-]+', 'arn:aws:sns:REGION:ACCOUNT:NAME').optional(),
  concurrency: z.int().min(10).max(10_000).optional(),
});

/** What AWS asks of a cluster's entry, beyond the operator's configuration. These texts end up in policies. */
const awsClusters = z.object({
  clusters: z.record(
    z.string(),
    z.object({
      eks: z
        .object({
          name: z.string().regex(/^[0-9A-Za-z][\w-]{0,99}$/, "give the EKS cluster's name, not its ARN or address"),
          region: z
            .string()
            .regex(/^[a-z]+(-[a-z]+)+-\d+$/, 'give a region like eu-west-1')
            .optional(),
          roleArn: arn('iam', 'role/[\\w+=,.@/-]+', 'arn:aws:iam::ACCOUNT:role/NAME').optional(),
        })
        .optional(),
      secret: secretId.optional(),
      sops: z.object({ ageSecret: secretId.optional() }).optional(),
      context: z.never('a kubeconfig context is for `lockstep serve`: give eks or secret').optional(),
    }),
  ),
});

const awsReceivers = z.object({
  notifications: z.record(z.string(), z.object({ urlSecret: secretId, signingSecret: secretId.optional() })).optional(),
});

const awsLogins = z.object({ chartLogins: z.array(z.object({ secret: secretId })).optional() });

/** The props that the functions read: all but those that only shape the stack. */
export function operatorPart(props: LockstepProps): object {
  return Object.fromEntries(Object.entries(props).filter(([name]) => !(name in awsOptions.shape)));
}

/** Throws one error that names every option with a mistake. */
export function validate(scope: Construct, props: LockstepProps): void {
  const checks = [
    [operatorConfig, operatorPart(props)],
    [awsOptions, props],
    [awsClusters, props],
    [awsReceivers, props],
    [awsLogins, props],
  ] as const;
  const mistakes = checks
    .flatMap(([schema, value]) => schema.safeParse(value, { reportInput: true }).error?.issues ?? [])
    .flatMap(closest)
    // A token has no form yet. The functions check the configuration again once it has.
    .filter(({ code, input }) => !(code === 'invalid_format' && Token.isUnresolved(input)))
    .map(({ path, message }) => `${toDotPath(path) || 'options'}: ${message}`)
    .concat(regionMistakes(scope, props));
  if (mistakes.length > 0)
    throw new Error([`Correct these options of ${scope.node.path}:`, ...new Set(mistakes)].join('\n  '));
}

/** Of a union's alternatives, the one with the fewest mistakes is the one that was meant. */
function closest(issue: z.core.$ZodIssue): z.core.$ZodIssue[] {
  if (issue.code !== 'invalid_union') return [issue];
  const [meant = []] = issue.errors.toSorted((one, other) => one.length - other.length);
  return meant.flatMap(closest).map((inner) => ({ ...inner, path: [...issue.path, ...inner.path] }));
}
