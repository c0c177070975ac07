import pMap from 'p-map';
import { type Stack, stacksFileName } from '../config/stacks.ts';
import type { Checkout } from '../model/checkout.ts';
import { InputError, type Place } from '../model/errors.ts';
import { listAt, textAt } from '../model/json.ts';
import type { LuaScript } from '../scripting/lua.ts';
import { isUrl, looksLikeRepository } from './remote/address.ts';
import { Remotes } from './remote/remotes.ts';
import type { Tools } from './rendering.ts';
import { Survey } from './survey.ts';
import { leavesRepository, pathFrom, Tree } from './tree.ts';
import { decodeText } from './yaml/documents.ts';
import { readSettings } from './yaml-file.ts';

export interface HealthScript extends LuaScript {
  /** `GROUP/KIND`, or `KIND` in the core group. A `*` matches anything. */
  pattern: string;
}

const scriptName = 'health.lua';

/** A change to a script touches the stack, because it may be what lets the stack finish. */
export async function surveyHealthScripts(survey: Survey, { healthScripts }: Stack): Promise<void> {
  const path = healthScripts === undefined || isUrl(healthScripts) ? undefined : localPath(healthScripts);
  if (path === undefined) return;
  const found = await survey.tree.follow(path);
  for (const input of [...found.via, ...(found.type === 'folder' ? [found.path] : [])]) survey.inputs.add(input);
}

/** Reads and compiles a folder of Argo CD's scripts, or throws all that is wrong with them. Exact patterns come first. */
export async function readHealthScripts(checkout: Checkout, written: string, tools: Tools): Promise<HealthScript[]> {
  const survey = new Survey(new Tree(checkout));
  const remotes = new Remotes(survey, tools);
  const place = await placeOfKey(survey.tree, written);
  const folder = await findFolder(survey, remotes, written, place);
  remotes.checkFetched();

  const scripts = folder === undefined ? [] : await scriptsIn(survey, folder, []);
  if (scripts.length + survey.errors.length === 0) {
    const message = `healthScripts: this folder holds no script. Lay it out as GROUP/KIND/${scriptName}.`;
    survey.errors.push({ message, ...place });
  }
  const { findSyntaxError } = await import('../scripting/lua.ts');
  for (const script of scripts) {
    const problem = await findSyntaxError(script);
    if (problem) survey.errors.push({ ...problem, message: `This is not valid Lua: ${problem.message}. Correct it.` });
  }
  const { errors } = remotes.explain({ manifests: [], errors: survey.errors, warnings: [] });
  if (errors.length > 0) throw new InputError(errors);
  const fixedLength = ({ pattern }: HealthScript) => (pattern.includes('*') ? pattern.replaceAll('*', '').length : 1e9);
  return scripts
    .map((script) => ({ ...script, file: remotes.nameOf(script.file) }))
    .sort((a, b) => fixedLength(b) - fixedLength(a) || a.pattern.localeCompare(b.pattern));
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

async function scriptsIn(survey: Survey, folder: string, steps: string[]): Promise<HealthScript[]> {
  const visit = async ([name, { path, type }]: [string, { path: string; type: string }]): Promise<HealthScript[]> => {
    const isScript = name === scriptName && steps.length > 0;
    if (!isScript && (type === 'file' || steps.length === 2 || name.startsWith('.'))) return [];
    const found = await survey.follow(path);
    if (found.type === 'folder' && !isScript) return scriptsIn(survey, found.path, [...steps, name]);
    if (found.type !== 'file' || !isScript) return [];
    const source = decodeText(await survey.tree.read(found.path), found.path);
    if (typeof source === 'string')
      return [{ file: found.path, source, pattern: steps.join('/').replaceAll('_', '*') }];
    survey.errors.push(source);
    return [];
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
