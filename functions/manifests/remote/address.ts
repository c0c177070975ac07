import { InputError } from '../../model/errors.ts';

/** A path in a repository on GitHub. */
interface InRepository {
  host: string;
  /** owner/name */
  repository: string;
  /** What is written before the ref. */
  start: string;
}

export type Address =
  | ({ type: 'base'; path: string; ref?: string } & InRepository)
  /** A ref can hold slashes, so only GitHub can tell where in `steps` the file's path begins. */
  | ({ type: 'raw'; steps: string[] } & InRepository)
  | { type: 'file'; url: URL };

export function isUrl(reference: string): boolean {
  return /^(git::|[a-z][a-z\d+.-]*:\/\/|https?:)/i.test(reference);
}

/** `git@host:repository` or `github.com/owner/repository`. */
export function looksLikeRepository(reference: string): boolean {
  return /^([\w-]+@|([\w-]+\.)+[a-z]{2,}[/:].)/i.test(reference);
}

const withScheme = /^(?<scheme>https?|ssh):\/\/(?:(?<user>[^/]*)@)?(?<host>[^/:]+)(?<port>:\d+)?[/:]*(?<path>.*)$/i;
const withoutScheme = /^(?:(?<user>[\w-]+)@)?(?<host>[\w-]+(?:\.[\w-]+)*)[/:]\/?(?!\/)(?<path>.*)$/;
const inRepository = /^([\w-]+\/(?!\.+(?:\.git)?(?:\/|$))[\w.-]+?)(?:\.git)?(?:\/+(.*))?$/;

/** Reads kustomize's forms. No message repeats a user or a query, which can hold a token. */
export function parseAddress(written: string, isGitHub: (host: string) => boolean): Address {
  const [head = '', query] = written.replace(/^git::/i, '').split(/\?(.*)/);
  // An address is judged as it will be asked for, so that ".." cannot step from a tag to a branch.
  const start = /^http/i.test(head) && URL.canParse(head) ? new URL(head).href : head;
  const parts = (isUrl(start) ? withScheme : withoutScheme).exec(start)?.groups;
  const { scheme = '', user, port = '', path = '' } = parts ?? {};
  const isWeb = /^http/i.test(scheme);
  if (!parts?.host) throw new InputError('Lockstep fetches only bases on GitHub and https files. Correct this.');
  if (user !== undefined && (isWeb || !/^[\w-]+$/.test(user))) {
    throw new InputError('This address holds a user or a password, which Lockstep does not send. Remove it.');
  }
  const host = parts.host.toLowerCase().replace(/^(www|ssh)\.(?=github\.com$)/, '') + (isWeb ? port : '');
  const parameters = new URLSearchParams(query);
  const ref = parameters.get('ref') || parameters.get('version') || undefined;
  const [, repository, rest = ''] = inRepository.exec(path) ?? [];
  const before = (end: string) => start.slice(0, start.length - end.length);
  const raw = (host: string, repository: string, end: string): Address => {
    return { type: 'raw', host, repository, start: before(end), steps: end.split('/') };
  };

  if (repository && isWeb && host === 'raw.githubusercontent.com') return raw('github.com', repository, rest);
  if (repository && isGitHub(host)) {
    const isPage = isWeb && ref === undefined;
    if (isPage && rest.startsWith('raw/')) return raw(host, repository, rest.slice('raw/'.length));
    if (!isPage || !rest.startsWith('releases/')) return { type: 'base', host, repository, start, path: rest, ref };
    const file = /^releases\/(?:latest\/download|download\/latest)\/(.*)/.exec(rest)?.[1];
    if (file) throw unpinned('The latest release', `${before(rest)}releases/download/TAG/${file}`);
  } else if (!isWeb || /\.git(\/|$)|_git\//.test(path) || (parameters.has('ref') && !/(\.\w+|\/raw)$/.test(path))) {
    throw new InputError(
      `This is a remote base at ${host}. Lockstep fetches those only from GitHub, as github.com/OWNER/NAME/PATH?ref=TAG. Copy it into the repository, or list its files by their https addresses.`,
    );
  } else {
    const moving = /(?<=\/)latest(?=\/)|(?<=\/raw\/)(main|master|HEAD)(?=\/)/;
    if (moving.test(start)) throw unpinned(`"${moving.exec(start)?.[0]}"`, start.replace(moving, 'VERSION'));
  }
  const address = query === undefined ? start : `${start}?${query}`;
  if (!URL.canParse(address)) throw new InputError('This is not a valid address. Correct it.');
  return { type: 'file', url: new URL(address) };
}

export function unpinned(what: string, pinnedForm: string): InputError {
  return new InputError(`${what} could change between plan and apply. Pin it: write ${pinnedForm}`);
}
