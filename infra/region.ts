import { Stack, Token } from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import { toDotPath } from 'zod/v4/core';
import type { LockstepProps } from './props.ts';

// From "Creating and managing Lambda function URLs" in Lambda's guide.
const withoutFunctionUrls = [
  'ap-east-2',
  'ap-south-2',
  'ap-southeast-4',
  'ap-southeast-5',
  'ap-southeast-6',
  'ap-southeast-7',
  'ca-west-1',
  'eu-central-2',
  'eu-south-2',
  'il-central-1',
  'me-central-1',
];
const override = 'lockstep:hasFunctionUrls';

/** Why the stack would not work in its region. A stack that fixes no region cannot be checked. */
export function regionMistakes(scope: Construct, props: LockstepProps): string[] {
  const { region } = Stack.of(scope);
  if (Token.isUnresolved(region)) return [];
  const mistakes = textsIn(props).flatMap(({ path, text }) => {
    const [, service, home] = /^arn:[a-z-]+:(\w+):([a-z\d-]+):/.exec(text) ?? [];
    // A key under sops is called in its own region, as is an EKS cluster.
    const mustBeNear = service === 'secretsmanager' || ['kmsKeyArn', 'alarmTopicArn'].includes(path);
    return mustBeNear && home && home !== region ? `${path}: this is in ${home}, so give one in ${region}` : [];
  });
  if (withoutFunctionUrls.includes(region) && !scope.node.tryGetContext(override)) {
    mistakes.push(
      `the stack's region: Lambda has no Function URLs in ${region}. Deploy in another region, from which clusters here can be reached too. If AWS has added them since, pass --context ${override}=true`,
    );
  }
  return mistakes;
}

function textsIn(value: unknown, keys: string[] = []): { path: string; text: string }[] {
  if (typeof value === 'string') return [{ path: toDotPath(keys), text: value }];
  return Object.entries(value ?? {}).flatMap(([key, inner]) => textsIn(inner, [...keys, key]));
}
