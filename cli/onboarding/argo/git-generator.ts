import { posix } from 'node:path';
import picomatch from 'picomatch';
import * as z from 'zod';
import { parentOf } from '../../../functions/manifests/tree.ts';
import { readDocuments } from '../../../functions/manifests/yaml/documents.ts';
import { isJsonObject, type JsonObject } from '../../../functions/model/json.ts';
import { addressOf, fixedPart, isElsewhere } from '../controllers/origins.ts';
import type { Lookups } from '../controllers/reader.ts';
import { text } from '../controllers/spec.ts';
import { Unreadable } from '../controllers/unit.ts';

import { sanitize } from './clusters.ts';
import { globMatcher } from './directory.ts';
import { flatten } from './parameters.ts';

const patterns = z.array(z.object({ path: z.string().min(1), exclude: z.boolean().optional() })).default([]);

export const gitGenerator = z.object({
  repoURL: z.string(),
  revision: text.default(''),
  directories: patterns,
  files: patterns,
  pathParamPrefix: z.string().optional(),
});

/** One set of parameters for each folder, or for each object in each file. */
export async function fromGit(
  spec: z.infer<typeof gitGenerator>,
  isGo: boolean,
  { repository, origins }: Lookups,
): Promise<JsonObject[]> {
  const origin = addressOf(spec.repoURL);
  const [first] = [...spec.directories, ...spec.files];
  if ((await origins.rootOf({ origin, path: fixedPart(first?.path ?? '') })) !== '')
    throw new Unreadable(`git: ${isElsewhere(origin)}`);

  function withPath(given: JsonObject, folder: string, filename?: string): JsonObject {
    const basename = posix.basename(folder);
    const names = {
      basename,
      basenameNormalized: sanitize(basename),
      ...(filename && { filename, filenameNormalized: sanitize(filename) }),
    };
    const segments = folder.split('/');
    const prefix = spec.pathParamPrefix;
    const path = { path: folder, segments, ...names };
    if (isGo) return { ...given, ...(prefix ? { [prefix]: { path } } : { path }) };
    const key = prefix ? `${prefix}.path` : 'path';
    return {
      ...flatten(given),
      [key]: folder,
      ...flatten({ [key]: names }),
      ...Object.fromEntries(segments.map((step, at) => [`${key}[${at}]`, step])),
    };
  }

  const files = await repository.filesBelow('');
  if (spec.directories.length > 0) {
    const folders = new Set(files.map(parentOf));
    for (const folder of folders) folders.add(parentOf(folder));
    const visible = [...folders].filter((folder) => folder && !/(^|\/)\./.test(folder));
    const matcher = (pattern: string) =>
      picomatch(pattern.replace(/\*+/g, '*'), { nobrace: true, noext: true, nonegate: true });
    return chosen(visible, spec.directories, matcher).map((folder) => withPath({}, folder));
  }
  const sets = chosen(files, spec.files, globMatcher).map(async (file) => {
    const { documents, errors } = readDocuments(Buffer.from((await repository.textOf(file)) ?? ''), file);
    const objects = [documents[0]?.value ?? {}].flat();
    if (errors.length > 0 || !objects.every(isJsonObject))
      throw new Unreadable(`git: ${file} holds no map of parameters. Correct it, and run init again.`);
    return objects.map((object) => withPath(object, posix.dirname(file), posix.basename(file)));
  });
  return (await Promise.all(sets)).flat();
}

function chosen(
  paths: string[],
  given: z.infer<typeof patterns>,
  matcher: (pattern: string) => (path: string) => boolean,
): string[] {
  const rules = given.map(({ path, exclude }) => ({ matches: matcher(path.replace(/^\.\//, '')), exclude }));
  return paths.toSorted().filter((path) => {
    const matching = rules.filter(({ matches }) => matches(path));
    return matching.length > 0 && !matching.some(({ exclude }) => exclude);
  });
}
