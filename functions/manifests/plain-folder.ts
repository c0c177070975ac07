import { posix } from 'node:path';
import { type Stack, stacksFileName } from '../config/stacks.ts';
import type { FileEntry } from '../model/checkout.ts';
import { matchesWildcard } from '../model/field-pattern.ts';
import { findKustomizationFiles } from './kustomize/names.ts';
import type { Survey } from './survey.ts';
import { isWithin, leadsNowhere, loops } from './tree.ts';

/** The manifest files below a folder, and the subfolders that have a kustomization. By their real paths, each once. */
export async function findManifestFiles(
  survey: Survey,
  top: string,
  { recursive, exclude, kustomize }: Stack,
): Promise<{ files: string[]; bases: string[] }> {
  // The stack's own patches and components are no resources, even where they lie among them.
  const edits = [...(kustomize?.components ?? []), ...(kustomize?.patches ?? []).flatMap(({ path }) => path ?? [])];
  const patterns = [...exclude, ...edits].map((pattern) => posix.join('.', pattern).replace(/\/$/, ''));
  const isExcluded = (written: string) => patterns.some((pattern) => matchesWildcard(pattern, written));
  const files = new Set<string>();
  const bases = new Set<string>();
  const folders = new Set<string>();

  /** `written` is the way from the top, through any links. */
  async function visitFolder(folder: string, written: string, above: string[]): Promise<void> {
    if (folders.has(folder)) return;
    folders.add(folder);
    const children = await survey.tree.children(folder);
    await Promise.all(
      [...children].map(([name, entry]) => visit(posix.join(written, name), entry, [...above, folder])),
    );
  }

  async function visit(written: string, { path, type }: FileEntry, trail: string[]): Promise<void> {
    if (isExcluded(written)) return;
    const name = posix.basename(written);
    const isManifest = /\.(ya?ml|json)$/i.test(name) && name !== stacksFileName;
    if (type === 'file' ? !isManifest : name.startsWith('.') && !(type === 'link' && isManifest)) return;
    if (!recursive && (type === 'folder' || !isManifest)) return;
    if (type === 'link' && !isManifest && (await survey.tree.follow(path)).type === 'file') return;
    const found = await survey.follow(path);
    if (found.type === 'file') files.add(found.path);
    if (found.type === 'missing') {
      // The link may have led to manifests, which would then plan as deletes.
      survey.errors.push({ file: path, message: leadsNowhere });
    }
    if (found.type !== 'folder' || !recursive) return;
    if (trail.some((folder) => isWithin(found.path, folder))) survey.errors.push({ file: path, message: loops });
    else if (await isBase(found.path, written)) bases.add(found.path);
    else await visitFolder(found.path, written, trail);
  }

  async function isBase(folder: string, written: string): Promise<boolean> {
    const kustomizations = await findKustomizationFiles(survey.tree, folder);
    return kustomizations.some((file) => !isExcluded(posix.join(written, posix.basename(file))));
  }

  await visitFolder(top, '', []);
  return { files: [...files].sort(), bases: [...bases].sort() };
}
