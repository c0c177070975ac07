import { posix } from 'node:path';
import type { Place } from '../../model/errors.ts';
import { isUrl, looksLikeRepository } from '../remote/address.ts';
import type { Remotes } from '../remote/remotes.ts';
import type { Survey } from '../survey.ts';
import { leavesRepository, pathFrom } from '../tree.ts';
import type { Role } from './references.ts';

interface Mention {
  /** From which the path counts. */
  folder: string;
  written: string;
  role: Role;
  place(): Place;
}

interface KustomizeRoot {
  type: 'file' | 'folder';
  path: string;
  /** The path with its links followed. */
  source: string;
  /** Goes by what is written alone, because kustomizations in different folders can share a plugin's configuration. */
  isOutside: boolean;
}

/** What a path or an address in a kustomization names. If nothing, the survey is left with the reason. */
export async function findTarget(
  survey: Survey,
  remotes: Remotes | undefined,
  { folder, written, role, place }: Mention,
): Promise<KustomizeRoot | undefined> {
  const refuse = (message: string) => void survey.errors.push({ message, ...place() });
  const takesFolder = role === 'resource' || role === 'plugin';
  const local = pathFrom(folder, written);
  const isMissing = async () => local !== undefined && (await survey.follow(local)).type === 'missing';
  const isRemote = isUrl(written) || (takesFolder && looksLikeRepository(written) && (await isMissing()));

  const path = isRemote ? await remotes?.mount(written, place()) : (local ?? refuse(leavesRepository));
  if (path === undefined) return undefined;
  const found = await survey.follow(path);
  if (found.type === 'refused') return undefined;
  if (found.type === 'missing') {
    // A literal that was listed as a file must not be repeated.
    const name = role === 'data' || role === 'env' || !/^[\p{L}\d_./\\ -]+$/u.test(path) ? 'This file' : path;
    return refuse(`${name} does not exist. Correct the path${isRemote ? '' : ', or commit the file'}.`);
  }
  if (found.type === 'folder' && !takesFolder) return refuse(`${path}/ is a folder. Name a file here.`);
  const isOutside = isRemote || posix.normalize(written).startsWith('../');
  return { type: found.type, path, source: found.path, isOutside };
}
