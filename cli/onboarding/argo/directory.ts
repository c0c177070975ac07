import picomatch from 'picomatch';
import * as z from 'zod';
import { few } from '../../../functions/report/text.ts';
import { isYaml, readingOnly } from '../controllers/folder-files.ts';
import type { Lookups } from '../controllers/reader.ts';
import { irrelevant } from '../controllers/spec.ts';
import { combine, type Draft, sentences } from '../controllers/unit.ts';
import { relativePath } from '../repository.ts';

export const directoryOptions = z.strictObject({
  recurse: z.boolean().optional(),
  include: z.string().optional(),
  exclude: z.string().optional(),
  // It matters only to a Jsonnet file, which is unresolved anyway.
  jsonnet: irrelevant,
});

export async function fromDirectory(
  options: z.infer<typeof directoryOptions> | undefined,
  path: string,
  { repository, previews }: Lookups,
): Promise<Draft> {
  const { recurse, include, exclude } = options ?? {};
  const [isIncluded, isExcluded] = [globMatcher(include || '*'), exclude ? globMatcher(exclude) : () => false];
  const chosen = (await repository.filesBelow(path)).filter((file) => {
    const within = relativePath(path, file);
    return (recurse || !within.includes('/')) && isIncluded(within) && !isExcluded(within);
  });
  const jsonnet = chosen.filter((file) => file.endsWith('.jsonnet'));
  const data = chosen.filter((file) => isYaml(file) || file.endsWith('.json'));
  const texts = await Promise.all(data.map((file) => repository.textOf(file)));
  const wanted = data.filter((_, at) => isRead(texts[at] ?? ''));
  // A pattern also holds for the files to come, but a stack's patterns know only the star.
  const patterns = alternativesOf(exclude).filter((pattern) => !/[?[\\]/.test(pattern));
  return combine(
    await readingOnly(previews, path, wanted, { recursive: recurse ? undefined : false, exclude: patterns }),
    {
      unresolved: sentences(
        [
          jsonnet.length > 0,
          `Lockstep reads no Jsonnet, and Argo CD renders ${few(jsonnet, 3, String)}. Commit its output.`,
        ],
        [
          jsonnet.length + wanted.length === 0,
          'path: The folder holds no manifest. If a plugin renders it, commit the output.',
        ],
      ),
      notes: sentences([
        include,
        'Not carried over: directory.include. exclude lists the other files that are there now, and the stack reads any new one.',
      ]),
    },
  );
}

/** Argo CD passes over a file that does not look like a manifest. */
function isRead(text: string): boolean {
  return (
    /\bapiVersion["']? *:/.test(text) && /\bkind["']? *:/.test(text) && !text.includes('+argocd:skip-file-rendering')
  );
}

/** In Argo CD's patterns, a star also matches a slash. */
export function globMatcher(pattern: string): (text: string) => boolean {
  // picomatch stops a star at each slash, so it gets to see none.
  const flat = (text: string) => text.replaceAll('/', '\u2215');
  const matches = picomatch(alternativesOf(pattern).map(flat), { dot: true, noext: true, nonegate: true });
  return (text) => matches(flat(text));
}

/** `{a,b}.yaml` is `a.yaml` and `b.yaml`. */
function alternativesOf(pattern = ''): string[] {
  const [, before, choices, after] = /^(.*?)\{([^{}]*)\}(.*)$/.exec(pattern) ?? [];
  if (choices === undefined) return pattern ? [pattern] : [];
  return choices.split(',').flatMap((choice) => alternativesOf(`${before}${choice}${after}`));
}
