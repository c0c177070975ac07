import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { InputError } from '../../../functions/model/errors.ts';
import { type NewFile, writeNewFiles } from '../new-files.ts';

/** Everything goes under names that the folder lacks. So no file is overwritten, and no link leads out of it. */
export function writeOutFolder(folder: string, files: NewFile[]): void {
  const wanted = new Set(files.map(({ file }) => file.split('/')[0]));
  const names = statSync(folder, { throwIfNoEntry: false })?.isDirectory() ? readdirSync(folder) : [];
  const taken = names.filter((name) => wanted.has(name.toLowerCase()));
  const message = 'This exists, and import overwrites nothing. Move it away, or name another folder with --out.';
  if (taken.length > 0) throw new InputError(taken.map((name) => ({ file: join(folder, name), message })));
  writeNewFiles(folder, files, 'Fix that, or name another folder with --out.');
}
