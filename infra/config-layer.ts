import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Token } from 'aws-cdk-lib';
import { LayerVersion } from 'aws-cdk-lib/aws-lambda';
import type { Construct } from 'constructs';
import { readableCode } from './assets.ts';

const file = 'lockstep.json';
// A function's variables take 4 KB in all, and an ARN takes some 130 bytes.
const mostTokens = 20;

/** Ships the operator's configuration as a file. A file cannot hold a token, so each of those travels in a variable. */
export function configLayer(scope: Construct, config: object) {
  const names = new Map<string, string>();
  const refuse = (why: string) => new Error(`Correct these options of ${scope.node.path}:\n  ${why}`);

  function defer(option: string, value: unknown): unknown {
    if (Token.isUnresolved(option)) throw refuse("clusters: a cluster's own name cannot be a token");
    if (!Token.isUnresolved(value)) return value;
    if (typeof value !== 'string') throw refuse(`${option}: only a single text can be a token`);
    const name = names.get(value) ?? `LOCKSTEP_VALUE_${names.size}`;
    names.set(value, name);
    return { $variable: name };
  }
  const text = JSON.stringify(config, defer, 2);
  if (names.size > mostTokens) {
    throw refuse(`clusters: Lambda has room for ${mostTokens} tokens, not ${names.size}. Write some as plain text`);
  }

  const code = readableCode(scope, (folder) => writeFileSync(join(folder, file), text));
  return {
    layer: new LayerVersion(scope, 'Config', { code, description: "Lockstep's configuration" }),
    variables: {
      LOCKSTEP_CONFIG: `/opt/${file}`,
      ...Object.fromEntries([...names].map(([token, name]) => [name, token])),
    },
  };
}
