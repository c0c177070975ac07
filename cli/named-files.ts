// Files that a flag names.
import { readFile } from 'node:fs/promises';
import { type OperatorConfig, operatorConfig } from '../functions/config/operator.ts';
import { readYamlFile } from '../functions/manifests/yaml-file.ts';
import { InputError } from '../functions/model/errors.ts';

export function readNamedFile(file: string, flag: string): Promise<Buffer> {
  return readFile(file).catch((error: NodeJS.ErrnoException) => {
    throw new InputError({ file, message: `This file cannot be read (${error.code}). Check ${flag}.` });
  });
}

export async function readConfigFile(file: string): Promise<OperatorConfig> {
  return readYamlFile(await readNamedFile(file, '--config'), file, operatorConfig);
}
