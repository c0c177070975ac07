import { posix } from 'node:path';
import { few } from '../../../functions/report/text.ts';
import type { Settings } from '../proposal.ts';
import { relativePath } from '../repository.ts';
import type { Previews } from './previews.ts';
import { type Draft, sentences } from './unit.ts';

/** The `exclude` with which a plain stack reads exactly the files that its controller read. */
export async function readingOnly(
  previews: Previews,
  path: string,
  wanted: string[],
  settings: Settings,
): Promise<Partial<Draft>> {
  const unwanted = (files: string[]) => files.filter((file) => !wanted.includes(file));
  let exclude = settings.exclude ?? [];
  let files = await previews.filesOf(path, settings);
  // Leaving out a subfolder's kustomization brings that folder's files into view.
  for (
    let extra = unwanted(files);
    extra.length > 0;
    extra = unwanted(files).filter((file) => !exclude.includes(relativePath(path, file)))
  ) {
    exclude = [...exclude, ...extra.map((file) => relativePath(path, file))];
    files = await previews.filesOf(path, { ...settings, exclude });
  }
  const differing = [...wanted.filter((file) => !files.includes(file)), ...unwanted(files)];
  return {
    settings: { ...settings, exclude },
    unresolved: sentences([
      differing.length > 0,
      `path: The stack and the controller do not agree on whether to read ${few(differing, 3, String)}. List the folder's files in a kustomization.`,
    ]),
  };
}

export function isYaml(file: string): boolean {
  return ['.yaml', '.yml'].includes(posix.extname(file));
}
