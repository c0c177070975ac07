import { mkdir, readdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import pMap from 'p-map';
import { LockstepError, messageOf } from '../../../functions/model/errors.ts';

export interface NewFile {
  /** From the folder that is written, with forward slashes. */
  file: string;
  text: string;
  isSecret?: boolean;
}

/** Everything goes under names that the folder lacks. So no file is overwritten, and no link leads out of it. */
export async function writeNewFiles(folder: string, files: NewFile[]): Promise<void> {
  const unwritable = (error: unknown): never => {
    throw new LockstepError({
      file: folder,
      message: `It cannot be written: ${messageOf(error)}. Name another folder with --out.`,
    });
  };
  const names = await mkdir(folder, { recursive: true })
    .then(() => readdir(folder))
    .catch(unwritable);
  const wanted = new Set(files.map(({ file }) => file.split('/')[0]));
  const taken = names.filter((name) => wanted.has(name.toLowerCase()));
  if (taken.length > 0) {
    const message = 'This exists, and import overwrites nothing. Move it away, or name another folder with --out.';
    throw new LockstepError(taken.map((name) => ({ file: join(folder, name), message })));
  }
  const write = ({ file, text, isSecret }: NewFile) =>
    writeFile(join(folder, file), text, { flag: 'wx', mode: isSecret ? 0o600 : undefined });
  const parents = new Set(files.map(({ file }) => dirname(join(folder, file))));
  for (const parent of parents) await mkdir(parent, { recursive: true }).catch(unwritable);
  await pMap(files, write, { concurrency: 16 }).catch(unwritable);
}
