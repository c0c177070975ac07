import { InputError, TransientError } from '../../model/errors.ts';
import type { RemoteRepositories, RemoteRepository } from '../../model/remote.ts';
import { type Address, unpinned } from './address.ts';

const mostStepsInRef = 5;

interface Pinned {
  repository: RemoteRepository;
  ref: string;
  commit: string;
  path: string;
}

type Of<Type> = Extract<Address, { type: Type }>;

export async function pinBase(address: Of<'base'>, repositories: RemoteRepositories): Promise<Pinned> {
  const { host, repository: name, start, path, ref } = address;
  const formOf = (commit: string) => `${start}?ref=${commit}`;
  if (ref === undefined) {
    const tip = await repositories
      .open(host, name)
      .then((repository) => repository.commitOf(`heads/${repository.defaultBranch}`))
      .catch((error) => {
        // The refusal stands without GitHub's answer.
        if (!(error instanceof InputError || error instanceof TransientError)) throw error;
      });
    throw unpinned('A remote base without a ref', formOf(tip ?? 'TAG'));
  }
  const repository = await repositories.open(host, name);
  const commit = await resolve(repository, ref, formOf);
  if (!commit) throw new InputError(`${name} has no tag or commit ${JSON.stringify(ref)}. Correct the ref.`);
  return { repository, ref, commit, path };
}

export async function pinFile(address: Of<'raw'>, repositories: RemoteRepositories): Promise<Pinned> {
  const { host, repository: name, start, steps } = address;
  const repository = await repositories.open(host, name);
  for (let length = steps[0] === 'refs' ? 3 : 1; length < steps.length && length <= mostStepsInRef; length++) {
    const [ref, path] = [steps.slice(0, length).join('/'), steps.slice(length).join('/')];
    const commit = await resolve(repository, ref.replace(/%2B/gi, '+'), (commit) => `${start}${commit}/${path}`);
    if (commit) return { repository, ref, commit, path };
  }
  throw new InputError(`This address names no tag or commit of ${name}. Write ${start}TAG/PATH`);
}

/** Undefined if the ref names nothing. Throws if it is neither a tag nor a whole commit id. */
async function resolve(repository: RemoteRepository, ref: string, formOf: (commit: string) => string) {
  // Git allows no such name, and as part of an address it could lead elsewhere.
  if (/(^|\/)(\.|$)|\.\.|[\s~^:?*[\\]/.test(ref)) return undefined;
  if (/^[\da-f]{40}$/i.test(ref)) return repository.commitOf(ref);
  const name = ref.replace(/^(refs\/)?tags\//, '');
  const tagged = await repository.commitOf(`tags/${name}`);
  if (tagged && name !== 'latest') return tagged;
  const commit = tagged ?? (await repository.commitOf(ref.replace(/^refs\//, '')));
  if (!commit) return undefined;
  const kind = tagged ? 'tag' : commit.startsWith(ref) ? 'short commit id' : 'branch';
  throw unpinned(`What the ${kind} ${ref} names`, formOf(commit));
}
