import { readFile } from 'node:fs/promises';
import { messageOf, TransientError } from '../../model/errors.ts';
import type { Secrets } from '../../ports/secrets.ts';
import { unlessMissing } from './files.ts';

/** A secret's name is the path of a file. The newline that an editor leaves at its end is no part of the value. */
export function fileSecrets(): Secrets {
  return {
    async read(file) {
      const text = await unlessMissing(readFile(file, 'utf8')).catch((error) => {
        const message = `Could not read this secret: ${messageOf(error)}. Check the path and its permissions.`;
        throw new TransientError(`${file}: ${message}`);
      });
      const value = text?.replace(/\r?\n$/, '');
      return value ? { value } : undefined;
    },
  };
}
