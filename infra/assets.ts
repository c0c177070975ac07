import { chmodSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { FileSystem, Stage } from 'aws-cdk-lib';
import { Code } from 'aws-cdk-lib/aws-lambda';
import type { Construct } from 'constructs';

const readableByAll = 0o755;

/**
 * The files that `fill` puts in a folder, as code that Lambda can read under any umask. The CDK zips modes as they are,
 * and Lambda runs as a user who owns none of the files.
 */
export function readableCode(scope: Construct, fill: (folder: string) => void): Code {
  const folder = join(Stage.of(scope)?.outdir ?? '.', `lockstep-code.${scope.node.addr}`);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  fill(folder);
  for (const name of readdirSync(folder, { recursive: true, encoding: 'utf8' }))
    chmodSync(join(folder, name), readableByAll);
  // An asset's hash ignores modes, so without this an unreadable zip that was uploaded earlier would be used again.
  return Code.fromAsset(folder, { assetHash: FileSystem.fingerprint(folder, { extraHash: `mode ${readableByAll}` }) });
}
