import { posix } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { unpackTar } from 'modern-tar';
import type { Place } from '../../model/errors.ts';
import { InputError } from '../../model/errors.ts';
import { inMebibytes, limits } from '../limits.ts';

/** What one release may still unpack, since archives can hold archives. */
export interface Room {
  bytes: number;
  files: number;
}

/** The files of a packaged chart, without the folder at its top. */
export async function unpackChart(archive: Uint8Array, room: Room, place: Place): Promise<Map<string, Uint8Array>> {
  const refusal = (cause: string) => new InputError({ message: `The chart's archive ${cause}`, ...place });
  const tooLarge = `unpacks to more than ${limits.filesInStack} files or ${inMebibytes(limits.stackBytes)}. Use a smaller chart.`;
  const read = async () => {
    const tar = gunzipSync(archive, { maxOutputLength: Math.max(room.bytes, 1) });
    room.bytes -= tar.length;
    return unpackTar(tar, { strict: true });
  };
  const entries = await read().catch((error) => {
    throw refusal(
      error instanceof RangeError ? tooLarge : 'is not a gzipped tar file. Package it with `helm package`.',
    );
  });
  room.files -= entries.length;
  if (room.files < 0) throw refusal(tooLarge);

  const files = new Map<string, Uint8Array>();
  for (const { header, data } of entries.filter(({ header }) => header.type === 'file')) {
    const path = posix.normalize(header.name.split(/[/\\]/).slice(1).join('/'));
    if (/^(\.\.?(\/|$)|\/)/.test(path)) throw refusal('has a file outside its folder. Package it with `helm package`.');
    // It was applied when the chart was packaged.
    if (path !== '.helmignore') files.set(path, data ?? new Uint8Array());
  }
  const isWritable = (path: string) =>
    path.split('/').every((name, at, names) => /^[^\0]{1,255}$/.test(name) && !files.has(names.slice(0, at).join('/')));
  if (![...files.keys()].every(isWritable))
    throw refusal('has a path that no file can have. Package it with `helm package`.');
  return files;
}
