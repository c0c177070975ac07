import { posix } from 'node:path';
import type { Place } from '../../model/errors.ts';
import { isJsonObject, setAt, textAt } from '../../model/json.ts';
import { remember } from '../../model/remember.ts';
import type { Remotes } from '../remote/remotes.ts';
import type { Survey } from '../survey.ts';
import { rootOf, shortHash, type Tree } from '../tree.ts';
import { type Document, type Reading, readDocuments, StackBudget } from '../yaml/documents.ts';
import { formatDocuments } from '../yaml/format.ts';
import { type Dialect, kubectlDialect, pluginDialect } from '../yaml/scalars.ts';
import { findChartGenerators } from './chart-generators.ts';
import { type StagedChart, stageCharts } from './charts.ts';
import { type Edit, editsIn } from './edits.ts';
import { findKustomizationFiles, kustomizationNames } from './names.ts';
import { builtinFields, findReferences, kustomizationFields, type Reference, type Role } from './references.ts';
import { checkInlinePatches, checkKustomization, checkPlugin } from './rules.ts';
import { findTarget } from './target.ts';

/** All that kustomize may see to build a folder. */
export interface Staging {
  folder: string;
  /** The kustomization at the top. */
  file: string;
  /** Files that it gets unchanged, by the path at which it looks. `source` is where the file really is. */
  files: Map<string, { source: string; role: Role }>;
  /** Kustomizations and plugins' configurations. It gets what was checked as JSON, which has only one reading. */
  configs: Map<string, Document[]>;
  /** By the path at which it looks for their output. */
  charts: Map<string, StagedChart>;
  /** What the stack changes in the kustomization at the top, which is among `configs` under the path `top`. */
  edits: Edit[];
  top: string;
}

interface Scope {
  /** The folder of the kustomization, from which paths count. */
  folder: string;
  /** The folders that led here, this one included. */
  trail: string[];
  /** Set in a folder of plugins: the scope of the kustomization that uses them, from which their paths count. */
  user?: Scope;
  /** Set for a remote plugin, whose paths would count from a kustomization that is not of its source. */
  isForeign?: boolean;
}

interface Options {
  namespace?: string;
  /** Without it, remote bases and files are passed over, which is enough to find the inputs. */
  remotes?: Remotes;
  /** For a folder without a kustomization: the files and folders that one would list. */
  resources?: string[];
  /** The stack's key of that name. */
  kustomize?: Document;
}

const parsed = new WeakMap<Tree, Map<string, Promise<Reading>>>();

/** Follows every path that a kustomization names, and refuses what is outside its repository or a program. */
export async function stageKustomization(survey: Survey, top: string, options: Options = {}): Promise<Staging> {
  const { namespace = 'default', remotes, resources, kustomize } = options;
  const { tree } = survey;
  const [own] = resources ? [] : await findKustomizationFiles(tree, top);
  const file = own ?? (top || '.');
  const staging: Staging = {
    folder: top,
    file,
    top: own ?? posix.join(top, 'kustomization.yaml'),
    files: new Map(),
    configs: new Map(),
    charts: new Map(),
    edits: [],
  };
  const visited = new Set<string>();
  const budget = new StackBudget();
  const refuse = (place: Place, message: string) => void survey.errors.push({ message, ...place });

  async function readConfig(file: string, dialect: Dialect): Promise<Document[]> {
    const memory = remember(parsed, tree, () => new Map<string, Promise<Reading>>());
    const read = async () => readDocuments(await tree.read(file), file, dialect, budget);
    const { documents, errors } = await remember(memory, `${dialect === pluginDialect} ${file}`, read);
    survey.errors.push(...errors);
    return documents.map(({ value, placeOf }) => ({ value: structuredClone(value), placeOf }));
  }

  async function visitFolder(scope: Scope, namedAt: () => Place): Promise<void> {
    const { folder, user } = scope;
    const visit = JSON.stringify([folder, user?.folder]);
    if (visited.has(visit)) return;
    visited.add(visit);
    for (const name of kustomizationNames) survey.inputs.add(posix.join(folder, name));
    const [file, second] = await findKustomizationFiles(tree, folder);
    if (!file) return refuse(namedAt(), `${folder}/ has no kustomization.yaml. Add one, or list its files instead.`);
    if (second) return refuse({ file: second }, `The folder also has ${posix.basename(file)}. Keep only one.`);
    const found = await survey.follow(file);
    if (found.type === 'refused') return;
    if (found.type !== 'file') return refuse({ file }, 'This is not a file, nor a link to one. Replace it.');

    const [config, extra] = await readConfig(found.path, kubectlDialect);
    if (extra) refuse(extra.placeOf(), 'A kustomization is one document. Move this one to a file of its own.');
    staging.configs.set(file, config ? [config] : []);
    if (!config) return;
    survey.errors.push(...checkKustomization(config, user !== undefined));
    const generators = await findChartGenerators(survey, config, folder, (file) => readConfig(file, pluginDialect));
    const isChart = ({ at }: Reference) => generators.some((each) => each.at.join() === at.join());
    await visitAll(
      config,
      findReferences(config.value, kustomizationFields).filter((each) => !isChart(each)),
      scope,
    );
    const charts = await survey.attempt(() => stageCharts(survey, config, generators, folder, namespace));
    for (const [path, chart] of charts ?? []) staging.charts.set(path, chart);
  }

  async function visitPlugins(configs: Document[], scope: Scope): Promise<void> {
    await Promise.all(
      configs.map((config) => {
        survey.errors.push(...checkPlugin(config));
        const fields = builtinFields.get(textAt(config.value, 'kind') ?? '') ?? {};
        return visitAll(config, findReferences(config.value, fields), scope);
      }),
    );
  }

  async function visitAll(config: Document, references: Reference[], scope: Scope): Promise<void> {
    survey.errors.push(...checkInlinePatches(config));
    await Promise.all(
      references.map(async (reference) => {
        const rewritten = await visit(reference, () => config.placeOf(reference.at), scope);
        if (rewritten !== undefined && isJsonObject(config.value)) setAt(config.value, reference.at, rewritten);
      }),
    );
  }

  /** Returns what kustomize is to read in the reference's place, if that differs. */
  async function visit({ role, value, at }: Reference, place: () => Place, scope: Scope): Promise<string | undefined> {
    if (typeof value !== 'string') return refuse(place(), 'A path is expected here. If this is one, quote it.');
    const written = role === 'data' ? value.slice(value.indexOf('=') + 1) : value;
    const isInline = typeof at.at(-1) === 'number' && /\n|^\s*\{/.test(written);
    if (written === '' || (isInline && role === 'patch')) return undefined;
    if (isInline && role === 'plugin') return visitInlinePlugins(written, place, scope);
    if (scope.isForeign) return refuse(place(), 'A remote plugin may not name a file. Copy it into the repository.');

    const found = await findTarget(survey, remotes, { folder: scope.folder, written, role, place });
    if (!found) return undefined;
    const user = role === 'plugin' ? scope : scope.user;
    if (found.type === 'folder') {
      if (scope.trail.includes(found.source)) {
        return refuse(place(), 'This folder includes the kustomization that names it. Break the cycle.');
      }
      await visitFolder({ folder: found.source, trail: [...scope.trail, found.source], user }, place);
      return relative(scope.folder, found.source);
    }
    const name = posix.basename(found.path);
    if (kustomizationNames.includes(name)) {
      return refuse(place(), `${found.path} is named as a kustomization. List its folder, or give it another name.`);
    }
    // kustomize reads no file outside the folder, so it gets a copy inside. The name stays, since it is a generator's key.
    const path = found.isOutside ? posix.join(scope.folder, `.lockstep-file-${shortHash(written)}`, name) : found.path;
    const isListed = role === 'resource' || role === 'plugin';
    if (isListed && user) {
      const configs = await readConfig(found.source, pluginDialect);
      staging.configs.set(path, configs);
      await visitPlugins(configs, { ...user, isForeign: rootOf(found.source) !== rootOf(user.folder) });
    } else {
      staging.files.set(path, { source: found.source, role });
    }
    const key = value.slice(0, value.length - written.length);
    return isListed || found.isOutside ? key + relative(scope.folder, path) : undefined;
  }

  async function visitInlinePlugins(text: string, placeOf: () => Place, scope: Scope): Promise<string> {
    const { documents, errors } = readDocuments(Buffer.from(text), '', pluginDialect);
    for (const { message } of errors) refuse(placeOf(), message);
    const configs = documents.map(({ value }) => ({ value, placeOf }));
    await visitPlugins(configs, scope);
    return formatDocuments(configs);
  }

  const scope = { folder: top, trail: [top] };
  if (resources) {
    const config = { value: { resources: resources.map((path) => relative(top, path)) }, placeOf: () => ({ file }) };
    staging.configs.set(staging.top, [config]);
    await visitAll(config, findReferences(config.value, kustomizationFields), scope);
  } else {
    await visitFolder(scope, () => ({ file }));
  }
  if (kustomize) {
    await visitAll(kustomize, findReferences(kustomize.value, kustomizationFields), scope);
    staging.edits = editsIn(kustomize);
  }
  return staging;
}

/** With "./" in front, kustomize cannot take a path for a repository to clone. */
function relative(folder: string, to: string): string {
  return `./${posix.relative(`/${folder}`, `/${to}`)}`;
}
