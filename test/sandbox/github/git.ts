import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { devNull } from 'node:os';
import { join } from 'node:path';

type Content = string | Uint8Array | { symlink: string } | { submodule: string };
/** Paths with their new content; null deletes. */
export type Files = Record<string, Content | null>;
export type Commit = { sha: string; tree: string; parents: string[]; author: string; date: string; message: string };

export const NO_COMMIT = '0'.repeat(40);
export const EMPTY_TREE = '4b825dc642cb6eb9a060e54bf8d69288fbee4904';

const COMMIT_FORMAT = '--format=%H%n%T%n%P%n%an%n%ct%n%B';
const emailOf = (login: string) => `${login}@example.com`;

export const gitEnvironment = (login = 'github') => ({
  PATH: process.env.PATH,
  GIT_CONFIG_GLOBAL: devNull,
  GIT_CONFIG_NOSYSTEM: '1',
  GIT_AUTHOR_NAME: login,
  GIT_AUTHOR_EMAIL: emailOf(login),
  GIT_COMMITTER_NAME: login,
  GIT_COMMITTER_EMAIL: emailOf(login),
});

/** A bare repository. Calls are synchronous, so a request never sees half of another one's change. */
export class Git {
  readonly path: string;
  readonly #commits = new Map<string, Commit>();
  readonly #answers = new Map<string, Buffer>();

  constructor(path: string, defaultBranch: string) {
    this.path = path;
    this.#bytes(['init', '--bare', '--template=', `--initial-branch=${defaultBranch}`]);
  }

  /** Runs the script after each real `git push`, whatever hooks the pusher's own configuration names. */
  afterPush(script: string) {
    writeFileSync(join(this.path, 'post-receive'), script, { mode: 0o755 });
    this.#bytes(['config', 'core.hooksPath', this.path]);
  }

  commitFiles(parent: string | undefined, files: Files, message: string, author: string) {
    const script = [
      `commit refs/scratch\nmark :1\ncommitter ${author} <${emailOf(author)}> now\n`,
      ...sized(message),
      parent ? `from ${parent}\n` : '',
      ...Object.entries(files).flatMap(([path, content]) => fileCommand(path, content)),
      '\nget-mark :1\n',
    ];
    const input = Buffer.concat(script.map((part) => Buffer.from(part)));
    return this.#text(['fast-import', '--quiet', '--force', '--date-format=now'], { input });
  }

  commitTree(tree: string, parents: string[], message: string, author?: string) {
    return this.#text(['commit-tree', tree, ...parents.flatMap((sha) => ['-p', sha])], { input: message, author });
  }

  setRef(ref: string, sha: string) {
    this.#bytes(['update-ref', ref, sha]);
  }

  commit(sha: string) {
    if (!this.#commits.has(sha) && /^[0-9a-f]{40}$/.test(sha)) this.#log(['-1', '--ignore-missing', sha]);
    return this.#commits.get(sha);
  }

  /** Oldest first. */
  commitsBetween(base: string, head: string) {
    return this.#log(['--reverse', '--topo-order', `${base}..${head}`]);
  }

  /** Newest first, by date. */
  history(head: string) {
    return this.#log([head]);
  }

  mergeBase(one: string, other: string) {
    return this.#attempt(['merge-base', one, other])?.toString().trim();
  }

  contains(descendant: string, ancestor: string) {
    return this.mergeBase(descendant, ancestor) === ancestor;
  }

  /** Undefined on a conflict. */
  mergedTree(ours: string, theirs: string) {
    const { status, stdout, stderr } = this.#spawn(['merge-tree', '--write-tree', ours, theirs]);
    if (status === 129) throw new Error(`The stand-in for GitHub needs git 2.38 or newer: ${stderr}`);
    return status === 0 ? stdout.toString().trim() : undefined;
  }

  treeEntries(tree: string, recursive: boolean) {
    const listing = this.#attempt(['ls-tree', '-z', '--long', ...(recursive ? ['-r', '-t'] : []), tree]);
    if (!listing) return undefined;
    return [...listing.toString().matchAll(/(\d+) (\w+) (\w+) +(\S+)\t([^\0]+)/g)].map(
      ([, mode, type, sha, size, path]) => ({ path, mode, type, sha, ...(type === 'blob' && { size: Number(size) }) }),
    );
  }

  changedFiles(base: string, head: string) {
    const statuses = { A: 'added', D: 'removed', M: 'modified', T: 'changed' };
    const listing = this.#text(['diff-tree', '-r', '-z', base, head]);
    return [...listing.matchAll(/:\d+ \d+ (\w+) (\w+) (\w)\0([^\0]+)/g)].map(([, before, after, status, filename]) => ({
      filename,
      status: statuses[status],
      sha: status === 'D' ? before : after,
    }));
  }

  blob(sha: string) {
    return this.#attempt(['cat-file', 'blob', sha]);
  }

  archive(sha: string, folder: string) {
    return this.#attempt(['archive', '--format=tar.gz', `--prefix=${folder}/`, sha]);
  }

  #log(args: string[]) {
    const records = this.#text(['log', '-z', COMMIT_FORMAT, ...args]).split('\0');
    const commits = records.filter(Boolean).map(parseCommit);
    for (const commit of commits) this.#commits.set(commit.sha, commit);
    return commits;
  }

  #spawn(args: string[], { input, author }: { input?: string | Buffer; author?: string } = {}) {
    const env = { ...gitEnvironment(author), GIT_DIR: this.path };
    const result = spawnSync('git', args, { input, env, maxBuffer: 2 ** 30 });
    if (result.error) throw result.error;
    return result;
  }

  /** For reads by object id, whose answers never change. */
  #attempt(args: string[]) {
    const key = args.join(' ');
    if (!this.#answers.has(key)) {
      const { status, stdout } = this.#spawn(args);
      if (status === 0) this.#answers.set(key, stdout);
    }
    return this.#answers.get(key);
  }

  #bytes(args: string[], options = {}) {
    const { status, stdout, stderr } = this.#spawn(args, options);
    if (status !== 0) throw new Error(`git ${args.join(' ')} failed: ${stderr}`);
    return stdout;
  }

  #text(args: string[], options = {}) {
    return this.#bytes(args, options).toString().trim();
  }
}

function parseCommit(record: string): Commit {
  const [sha, tree, parents, author, seconds, ...message] = record.split('\n');
  return {
    sha,
    tree,
    parents: parents.split(' ').filter(Boolean),
    author,
    date: new Date(Number(seconds) * 1000).toISOString().replace('.000', ''),
    message: message.join('\n').trim(),
  };
}

const sized = (data: string | Uint8Array) => [`data ${Buffer.byteLength(data)}\n`, data, '\n'];

function fileCommand(path: string, content: Content | null) {
  const quoted = JSON.stringify(path);
  if (content === null) return [`D ${quoted}\n`];
  if (typeof content === 'string' || content instanceof Uint8Array) {
    return [`M 100644 inline ${quoted}\n`, ...sized(content)];
  }
  if ('symlink' in content) return [`M 120000 inline ${quoted}\n`, ...sized(content.symlink)];
  return [`M 160000 ${content.submodule} ${quoted}\n`];
}
