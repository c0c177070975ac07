import { isDeepStrictEqual } from 'node:util';
import type { Freeze } from '../config/freezes.ts';
import type { Stack } from '../config/stacks.ts';
import type { GitCheckout } from '../model/checkout.ts';
import { InputError } from '../model/errors.ts';
import { matchesAny } from '../model/field-pattern.ts';
import { findSource } from './inputs.ts';
import { Survey } from './survey.ts';
import { isCovered, parentOf, Tree } from './tree.ts';

interface Revision {
  checkout: GitCheckout;
  stacks: Stack[];
}

/**
 * By stack, the folders and files outside which no change can touch it. Finding them takes reading its kustomizations.
 * Once they are known, Git's ids alone rule the stack out.
 */
export type InputPaths = Map<string, string[]>;

/** Any revision whose input paths are known. The nearer it is, the fewer files are read. */
export interface InputIndex extends Revision {
  inputPaths: InputPaths;
}

/** The stacks of `after` that are new, or whose entry or inputs differ. */
export async function touchedStacks(before: Revision, after: Revision, index?: InputIndex): Promise<Stack[]> {
  const differs = (path: string) => before.checkout.idOf(path) !== after.checkout.idOf(path);
  const entries = byName(before.stacks);
  const entryDiffers = (stack: Stack) => isEntryChanged(entries.get(stack.name), stack);
  if (!differs('')) return after.stacks.filter(entryDiffers);

  const [treeBefore, treeAfter] = [new Tree(before.checkout), new Tree(after.checkout)];
  const knownPaths = inputPathsAt(after.checkout, index);
  async function inputsDiffer(stack: Stack): Promise<boolean> {
    if (knownPaths(stack)?.some(differs) === false) return false;
    const now = await survey(treeAfter, stack);
    if ([...now.inputs].some(differs)) return true;
    // A kustomization names all that it reads. Only the earlier tree shows what a plain folder has lost.
    if (now.source.type === 'kustomize' && !now.source.isImplied) return false;
    return [...(await survey(treeBefore, stack)).inputs].some(differs);
  }

  const touched = await Promise.all(
    after.stacks.map((stack) => entryDiffers(stack) || inputsDiffer(stack).catch(ifUnreadable(true))),
  );
  return after.stacks.filter((_, index) => touched[index]);
}

/** A new freeze changes nothing that is applied. Lifting one lets changes through, so it is planned and approved. */
function isEntryChanged(before: Stack | undefined, after: Stack): boolean {
  if (!before) return true;
  const isLifted = (freeze: Freeze) =>
    matchesAny(freeze.stacks, before.name) && !after.freezes?.some((kept) => isDeepStrictEqual(kept, freeze));
  return before.freezes?.some(isLifted) || !isDeepStrictEqual({ ...before, freezes: [] }, { ...after, freezes: [] });
}

/** A stack with a file that cannot be read gets none, and so is never ruled out. */
export async function inputPathsOf({ checkout, stacks }: Revision, index?: InputIndex): Promise<InputPaths> {
  const tree = new Tree(checkout);
  const knownPaths = inputPathsAt(checkout, index);
  const find = async (stack: Stack): Promise<[string, string[]][]> => {
    const paths = knownPaths(stack) ?? (await trace(tree, stack).catch(ifUnreadable(undefined)));
    return paths ? [[stack.name, paths]] : [];
  };
  return new Map((await Promise.all(stacks.map(find))).flat());
}

/** Whether one of the stacks of `after` is new, has moved, or has gained an input that was not made with it. */
export async function reachFurther(before: Revision, after: Revision): Promise<boolean> {
  const entries = byName(before.stacks);
  if (after.stacks.some(({ name, path }) => entries.get(name)?.path !== path)) return true;
  const [treeBefore, treeAfter] = [new Tree(before.checkout), new Tree(after.checkout)];
  const isCreated = (path: string) => !before.checkout.idOf(path) && after.checkout.idOf(path);
  async function hasGained(stack: Stack): Promise<boolean> {
    const [was, now] = await Promise.all([
      survey(treeBefore, entries.get(stack.name) ?? stack),
      survey(treeAfter, stack),
    ]);
    return [...now.inputs].some((path) => !isCovered(was.inputs, path) && !isCreated(path));
  }
  return (await Promise.all(after.stacks.map((stack) => hasGained(stack).catch(ifUnreadable(true))))).includes(true);
}

/** Gives a stack's input paths in this checkout, if its entry and all that they hold are as in the index. */
function inputPathsAt(checkout: GitCheckout, index: InputIndex | undefined): (stack: Stack) => string[] | undefined {
  const entries = byName(index?.stacks ?? []);
  return (stack) => {
    const paths = index?.inputPaths.get(stack.name);
    const isIntact = paths?.every((path) => index?.checkout.idOf(path) === checkout.idOf(path));
    return isIntact && isDeepStrictEqual(entries.get(stack.name), stack) ? paths : undefined;
  };
}

async function trace(tree: Tree, stack: Stack): Promise<string[]> {
  const seen = new Set<string>();
  for (const path of (await survey(tree.watched(seen), stack)).inputs) seen.add(path);
  return [...seen].filter((path) => path === '' || !isCovered(seen, parentOf(path))).sort();
}

async function survey(tree: Tree, stack: Stack) {
  const survey = new Survey(tree);
  return { source: await findSource(survey, stack), inputs: survey.inputs };
}

function byName(stacks: Stack[]): Map<string, Stack> {
  return new Map(stacks.map((stack) => [stack.name, stack]));
}

function ifUnreadable<T>(answer: T): (error: unknown) => T {
  return (error) => {
    if (error instanceof InputError) return answer;
    throw error;
  };
}
