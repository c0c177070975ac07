import { closeSync, mkdirSync, openSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { InputError, messageOf } from '../../../functions/model/errors.ts';

export interface NewFile {
  /** From the folder that is written, with forward slashes. */
  file: string;
  text: string;
  isSecret?: boolean;
}

/** Writes all of them or none. */
export function writeNewFiles(folder: string, files: NewFile[]): void {
  const made: string[] = [];
  const makeFolder = (path: string) => {
    const outermost = mkdirSync(path, { recursive: true });
    if (outermost) made.push(outermost);
  };
  try {
    makeFolder(folder);
    assertNamesFree(folder, files);
    for (const { file, text, isSecret } of files) {
      const path = join(folder, file);
      makeFolder(dirname(path));
      const descriptor = openSync(path, 'wx', isSecret ? 0o600 : undefined);
      made.push(path);
      writeFileSync(descriptor, text);
      closeSync(descriptor);
    }
  } catch (error) {
    if (error instanceof InputError) throw error;
    for (const path of made) rmSync(path, { recursive: true, force: true });
    const message = `Nothing was written: ${messageOf(error)}. Fix that, or name another folder with --out.`;
    throw new InputError({ file: folder, message });
  }
}

/** Everything goes under names that the folder lacks. So no file is overwritten, and no link leads out of it. */
function assertNamesFree(folder: string, files: NewFile[]): void {
  const wanted = new Set(files.map(({ file }) => file.split('/')[0]));
  const taken = readdirSync(folder).filter((name) => wanted.has(name.toLowerCase()));
  const message = 'This exists, and import overwrites nothing. Move it away, or name another folder with --out.';
  if (taken.length > 0) throw new InputError(taken.map((name) => ({ file: join(folder, name), message })));
}
