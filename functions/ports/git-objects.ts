/** A file, a link or a submodule. */
export interface Leaf {
  mode: string;
  id: string;
  size: number;
  /** A commit whose archive should hold it. */
  commit: string;
}

/** By path. Folders are implied, as in Git. */
export type GitTree = Map<string, Leaf>;

/** A repository's files, as Git stores them. */
export interface GitObjects {
  /** Undefined if the forge does not know the commit, as can happen after a force-push. */
  tree(commit: string): Promise<GitTree | undefined>;
  blob(id: string): Promise<Buffer>;
  /** Fetches many of a commit's files at once, and gives them by blob id. Any of them may be left out. */
  archive(commit: string, tree: GitTree): Promise<Map<string, Buffer>>;
}
