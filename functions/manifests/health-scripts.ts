import pMap from 'p-map';
import { type Stack, stacksFileName } from '../config/stacks.ts';
import type { Checkout, FileEntry } from '../model/checkout.ts';
import { InputError, type Place } from '../model/errors.ts';
import { matchesWildcard } from '../model/field-pattern.ts';
import { groupsOf } from '../model/group-by.ts';
import { listAt, textAt } from '../model/json.ts';
import { idOf, type KubeObject, typeOf } from '../model/object.ts';
import { loadLua } from '../scripting/load.ts';
import type { LuaScript } from '../scripting/lua.ts';
import { isUrl, looksLikeRepository } from './remote/address.ts';
import { Remotes } from './remote/remotes.ts';
import type { Tools } from './rendering.ts';
import { Survey } from './survey.ts';
import { leavesRepository, pathFrom, rootOf, Tree } from './tree.ts';
import { decodeText } from './yaml/documents.ts';
import { readSettings } from './yaml-file.ts';

/** By the type of the objects that each is for, such as `Kiln.example.com`. */
export type HealthScripts = Map<string, LuaScript>;

interface ScriptRequest {
  /** The value of `healthScripts`. */
  written: string;
  /** Only the scripts for these are read, because each file of a large remote repository costs a call. */
  objects: KubeObject[];
  /** Also compiles the other scripts of a folder in the checkout. */
  checksAll?: boolean;
}

interface ScriptFile {
  file: string;
  /** The group and the kind, or only the kind in the core group. A `*` matches anything. */
  pattern: string[];
}

const scriptName = 'health.lua';

/** A change to a script touches the stack, because it may be what lets the stack finish. */
export async function surveyHealthScripts(survey: Survey, { healthScripts }: Stack): Promise<void> {
  const path = healthScripts === undefined || isUrl(healthScripts) ? undefined : localPath(healthScripts);
  if (path === undefined) return;
  const found = await survey.tree.follow(path);
  for (const input of [...found.via, ...(found.type === 'folder' ? [found.path] : [])]) survey.inputs.add(input);
}

/** Reads and compiles scripts from a folder that is laid out as Argo CD's, or throws all that is wrong with them. */
export async function readHealthScripts(
  checkout: Checkout,
  request: ScriptRequest,
  tools: Tools,
): Promise<HealthScripts> {
  const survey = new Survey(new Tree(checkout));
  const remotes = new Remotes(survey, tools);
  const place = await placeOfKey(survey.tree, request.written);
  const folder = await findFolder(survey, remotes, request.written, place);
  remotes.checkFetched();

  const files = folder === undefined ? [] : await scriptsIn(survey, folder, []);
  if (files.length + survey.errors.length === 0) {
    const message = `healthScripts: this folder holds no script. Lay it out as GROUP/KIND/${scriptName}.`;
    survey.errors.push({ message, ...place });
  }
  const chosen = groupsOf(request.objects, typeOf).flatMap(([object]) => {
    const file = fileFor(object, files);
    return file === undefined ? [] : { type: typeOf(object), file };
  });
  const others = request.checksAll ? files.filter(({ file }) => rootOf(file) === '') : [];
  const sources = new Map<string, string>();
  for (const file of new Set([...chosen, ...others].map(({ file }) => file)))
    await survey.attempt(async () => sources.set(file, await compile(survey.tree, file)));

  const { errors } = remotes.explain({ manifests: [], errors: survey.errors, warnings: [] });
  if (errors.length > 0) throw new InputError(errors);
  return new Map(
    chosen.map(({ type, file }) => [type, { file: remotes.nameOf(file), source: sources.get(file) ?? '' }]),
  );
}

/** An exact name wins, and then the pattern that spells out most. */
function fileFor(object: KubeObject, files: ScriptFile[]): string | undefined {
  const { group, kind } = idOf(object);
  const steps = group ? [group, kind] : [kind];
  const fits = ({ pattern }: ScriptFile) =>
    pattern.length === steps.length && pattern.every((step, at) => matchesWildcard(step, steps[at] ?? ''));
  const exactness = ({ pattern }: ScriptFile) => {
    const [fixed = '', ...rest] = pattern.join('').split('*');
    return fixed.length + rest.join('').length + (rest.length === 0 ? 1 : 0);
  };
  return files.filter(fits).sort((a, b) => exactness(b) - exactness(a) || a.file.localeCompare(b.file))[0]?.file;
}

async function compile(tree: Tree, file: string): Promise<string> {
  const source = decodeText(await tree.read(file), file);
  if (typeof source !== 'string') throw new InputError(source);
  const problem = await (await loadLua()).findSyntaxError({ file, source });
  if (problem) throw new InputError({ ...problem, message: `This is not valid Lua: ${problem.message}. Correct it.` });
  return source;
}

function localPath(written: string): string | undefined {
  return pathFrom('', written.replaceAll('\\', '/'));
}

async function findFolder(survey: Survey, remotes: Remotes, written: string, place: Place) {
  const local = isUrl(written) ? undefined : localPath(written);
  const isHere = local !== undefined && (await survey.tree.follow(local)).type !== 'missing';
  const isRemote = !isHere && (isUrl(written) || looksLikeRepository(written));
  const path = isRemote ? await remotes.mount(written, place) : local;
  const complain = (cause: string) => survey.errors.push({ message: `healthScripts: ${cause}`, ...place });
  if (path === undefined && !isRemote) complain(leavesRepository);
  const found = path === undefined ? undefined : await survey.follow(path);
  if (found?.type === 'missing' || found?.type === 'file')
    complain("there is no such folder. Write its path from the repository's root.");
  return found?.type === 'folder' ? found.path : undefined;
}

async function scriptsIn(survey: Survey, folder: string, pattern: string[]): Promise<ScriptFile[]> {
  const visit = async ([name, { path, type }]: [string, FileEntry]): Promise<ScriptFile[]> => {
    const isScript = name === scriptName && pattern.length > 0;
    if (!isScript && (type === 'file' || pattern.length === 2 || name.startsWith('.'))) return [];
    const found = await survey.follow(path);
    if (isScript) return found.type === 'file' ? [{ file: found.path, pattern }] : [];
    return found.type === 'folder' ? scriptsIn(survey, found.path, [...pattern, name.replaceAll('_', '*')]) : [];
  };
  return (await pMap(await survey.tree.children(folder), visit, { concurrency: 8 })).flat();
}

/** A stack does not keep its lines, because moving its entry must not count as a change. */
async function placeOfKey(tree: Tree, written: string): Promise<Place> {
  const found = await tree.follow(stacksFileName);
  if (found.type !== 'file') return { file: stacksFileName };
  const { value, placeOf } = readSettings(await tree.read(found.path), stacksFileName);
  const index = listAt(value, 'stacks').findIndex((entry) => textAt(entry, 'healthScripts') === written);
  return placeOf(index < 0 ? ['healthScripts'] : ['stacks', index, 'healthScripts']);
}
