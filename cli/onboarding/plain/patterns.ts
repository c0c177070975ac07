import { fillIn, matchFolders } from '../../../functions/manifests/stack-patterns.ts';
import type { Tree } from '../../../functions/manifests/tree.ts';
import { groupBy } from '../../../functions/model/group-by.ts';
import { nameTemplates } from '../naming.ts';
import type { Proposal } from '../proposal.ts';

const fewestAlike = 3;

/** Writes alike stacks of one cluster as one pattern, wherever that declares exactly the same stacks. */
export async function foldIntoPatterns(tree: Tree, proposals: Proposal[]): Promise<Proposal[]> {
  const candidates = proposals.flatMap((proposal) => patternsFor(proposal.path).map((path) => ({ path, proposal })));
  const stars = (path: string) => path.split('*').length;
  const widestFirst = [...groupBy(candidates, ({ path }) => path)]
    .filter(([, alike]) => alike.length >= fewestAlike)
    .sort(([onePath, one], [otherPath, other]) => other.length - one.length || stars(onePath) - stars(otherPath));

  const single = new Map(proposals.map((proposal) => [proposal.path, proposal]));
  const patterns: Proposal[] = [];
  for (const [path, alike] of widestFirst) {
    const [{ proposal: first }] = alike;
    if (!alike.every(({ proposal }) => single.has(proposal.path) && proposal.cluster === first.cluster)) continue;
    const matches = await matchFolders(tree, path);
    const name = nameTemplates(path).find((template) =>
      matches.every((match) => single.get(match.path)?.name === fillIn(template, match.parts)),
    );
    if (!name) continue;
    for (const match of matches) single.delete(match.path);
    patterns.push({ ...first, name, path });
  }
  return [...patterns, ...single.values()];
}

/** The path with one or two of its folders replaced by `*`. */
function patternsFor(path: string): string[] {
  const steps = path.split('/');
  const starred = (one: number, other: number) => steps.map((step, at) => (at === one || at === other ? '*' : step));
  return steps.flatMap((_, one) => steps.slice(one).map((_, gap) => starred(one, one + gap).join('/')));
}
