import { posix } from 'node:path';
import { isWithin } from '../../../functions/manifests/tree.ts';
import { listAt, textAt } from '../../../functions/model/json.ts';
import type { Reference } from '../controllers/cluster-objects.ts';
import { addressOf, folderOf, isElsewhere } from '../controllers/origins.ts';
import type { Lookups } from '../controllers/reader.ts';
import { sentences, Unreadable } from '../controllers/unit.ts';
import { relativePath } from '../repository.ts';
import { copiedFiles, findArtifact } from './artifacts.ts';
import { isIgnored } from './source-ignore.ts';

/** A folder of a Flux source, as the folder of this repository that stands for it. */
export interface SourceFolder {
  path: string;
  /** The files that the source has in it and below it, by their paths here. */
  files(): Promise<string[]>;
  /** Whether the source has this file too, at the same place as seen from the folder. */
  holds(file: string): Promise<boolean>;
  unresolved: string[];
}

type Sources = Pick<Lookups, 'repository' | 'origins' | 'objects'>;

export async function findFolder(source: Reference, written: string, lookups: Sources): Promise<SourceFolder> {
  const { repository, origins } = lookups;
  const within = folderOf(written);
  const isGenerated = source.kind === 'ExternalArtifact' && origins.knownRootOf(source.name) === undefined;
  if (within !== undefined && isGenerated) return inArtifact(source, within, lookups);
  const { root, holds, unresolved } = await openSource(source, written, lookups);
  const path = folderOf(written, root);
  if (path === undefined || (await repository.typeOf(path)) !== 'folder') throw new Unreadable(isNoFolder(written));
  return { path, holds, unresolved, files: async () => filter(await repository.filesBelow(path), holds) };
}

const isNoFolder = (path: string) =>
  `path: ${path} is no folder of its source here. Set the stack's path, or remove the stack.`;

async function openSource(source: Reference, path: string, { repository, origins, objects }: Sources) {
  const { kind, name } = source;
  const object = objects.find(source)?.object;
  const url = textAt(object, 'spec', 'url');
  const guess = async () => {
    if (kind !== 'GitRepository') return undefined;
    // Flux's bootstrap makes this one, of the repository that it runs in.
    if (name === 'flux-system') return '';
    if (url) return origins.rootOf({ origin: addressOf(url), path });
    return (await origins.hasPath(folderOf(path))) ? '' : undefined;
  };
  const root = origins.knownRootOf(name) ?? (url ? origins.knownRootOf(url) : undefined) ?? (await guess());
  if (root === undefined)
    throw new Unreadable(
      isElsewhere(
        `the ${kind} ${name}${url ? ` (${addressOf(url)})` : ''}`,
        kind === 'GitRepository' ? name : `${name}=FOLDER`,
      ),
    );

  const revision = ['commit', 'name', 'semver', 'tag', 'branch']
    .map((key) => textAt(object, 'spec', 'ref', key))
    .find(Boolean);
  const own = textAt(object, 'spec', 'ignore');
  return {
    root,
    holds: async (file: string) => isWithin(root, file) && !(await isIgnored(repository, root, file, own)),
    unresolved: [
      ...(kind === 'GitRepository' ? origins.checkRevision('sourceRef', revision ?? '') : []),
      ...sentences([
        listAt(object, 'spec', 'include').length > 0,
        `sourceRef: The ${kind} ${name} includes other repositories. Copy here what the stack needs of them.`,
      ]),
    ],
  };
}

/** An ArtifactGenerator can move files anywhere. A stack can stand for a folder that it copied whole. */
async function inArtifact(artifact: Reference, within: string, lookups: Sources): Promise<SourceFolder> {
  const unresolved: string[] = [];
  const copied = await copiedFiles(findArtifact(artifact, lookups.objects), async (source, path) => {
    const { root, holds, ...opened } = await openSource(source, path, lookups);
    unresolved.push(...opened.unresolved);
    const files = await filter(await lookups.repository.filesBelow(posix.join(root, path).replace(/^\.$/, '')), holds);
    return { root, files };
  });
  const below = [...copied].filter(([inside]) => isWithin(within, inside));
  const folders = new Set(
    below.map(([inside, file]) => {
      const rest = relativePath(within, inside);
      return `/${file}`.endsWith(`/${rest}`) ? file.slice(0, -rest.length).replace(/\/$/, '') : undefined;
    }),
  );
  const [path] = folders;
  if (below.length === 0) throw new Unreadable(isNoFolder(within));
  if (path === undefined || folders.size > 1) {
    throw new Unreadable(
      `sourceRef: The artifact ${artifact.name} is put together from several folders. List them in a kustomization, and set the stack's path to that.`,
    );
  }
  return {
    path,
    unresolved,
    files: async () => below.map(([, file]) => file),
    holds: async (file) => copied.get(posix.join(within, relativePath(path, file))) === file,
  };
}

async function filter(files: string[], keeps: (file: string) => Promise<boolean>): Promise<string[]> {
  const kept = await Promise.all(files.map(keeps));
  return files.filter((_, at) => kept[at]);
}
