import { closeSync, mkdirSync, openSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { InputError, messageOf } from '../../functions/model/errors.ts';

export interface NewFile {
  /** From the folder that is written, with forward slashes. */
  file: string;
  text: string;
  isSecret?: boolean;
}

/** Writes all of them or none, and overwrites nothing. */
export function writeNewFiles(folder: string, files: NewFile[], remedy: string): void {
  const made: string[] = [];
  try {
    for (const { file, text, isSecret } of files) {
      const path = join(folder, file);
      const outermost = mkdirSync(dirname(path), { recursive: true });
      if (outermost) made.push(outermost);
      const descriptor = openSync(path, 'wx', isSecret ? 0o600 : undefined);
      made.push(path);
      writeFileSync(descriptor, text);
      closeSync(descriptor);
    }
  } catch (error) {
    for (const path of made) rmSync(path, { recursive: true, force: true });
    throw new InputError({ file: folder, message: `Nothing was written: ${messageOf(error)}. ${remedy}` });
  }
}
