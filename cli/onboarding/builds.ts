import { posix } from 'node:path';
import { kustomizationNames } from '../../functions/manifests/kustomize/names.ts';
import { findField, findReferences, kustomizationFields } from '../../functions/manifests/kustomize/references.ts';
import { parentOf, pathFrom } from '../../functions/manifests/tree.ts';
import { type Json, textAt } from '../../functions/model/json.ts';
import type { Folder, Repository } from './repository.ts';
import { isSample } from './samples.ts';

/** A folder that kustomize or Helm builds. */
interface Build {
  tool: 'kustomize' | 'helm';
  path: string;
  /** Its kustomization or its Chart.yaml. */
  file: string;
  /** Components and library charts are only ever a part of another build. */
  isPart: boolean;
  /** The files that it names, and the `file` of each build that it names. */
  names: string[];
}

/** Which kustomization or chart uses which file. It reads each kustomization once, and runs no tool. */
export class Builds {
  /** By folder. Nothing inside a chart is listed. */
  readonly all = new Map<string, Build>();
  /** The folders that lie in no chart, each before those below it. */
  readonly folders: Folder[] = [];
  /** What a kustomization uses. One among the samples or tests does not count. */
  readonly included = new Set<string>();
  readonly #repository: Repository;

  constructor(repository: Repository) {
    this.#repository = repository;
    this.#visit(repository.folders.get(''));
    for (const build of [...this.all.values()].filter(({ tool }) => tool === 'kustomize')) {
      build.names = this.#pathsIn(build).map((path) => this.all.get(path)?.file ?? path);
      const counts = (file: string) => !isSample(build.path) || isSample(posix.dirname(file));
      for (const file of build.names.filter(counts)) this.included.add(file);
    }
  }

  /** The builds that no other build includes. */
  get outermost(): Build[] {
    return [...this.all.values()].filter(({ file, isPart }) => !isPart && !this.included.has(file));
  }

  /** These files, and for each that stands for a build, all that the build uses. */
  withAllUsed(files: string[]): string[] {
    const used = new Set(files);
    for (const file of used) {
      const build = this.all.get(parentOf(file));
      if (build?.file === file) for (const name of build.names) used.add(name);
    }
    return [...used];
  }

  #visit(folder: Folder | undefined): void {
    if (!folder) return;
    const { path, files, folders } = folder;
    const named = (names: string[]) => files.find((file) => names.includes(posix.basename(file)));
    const [kustomization, chart] = [named(kustomizationNames), named(['Chart.yaml'])];
    const file = kustomization ?? chart;
    this.folders.push(folder);
    if (file) {
      const isPart = /^(kind: *["']?Component|type: *["']?library)\b/m.test(this.#repository.texts.get(file) ?? '');
      const names = kustomization ? [] : filesIn(folder);
      this.all.set(path, { tool: kustomization ? 'kustomize' : 'helm', path, file, isPart, names });
    }
    if (!chart) for (const below of folders) this.#visit(below);
  }

  #pathsIn({ path, file }: Build): string[] {
    const config: Json = this.#repository.documentsIn(file)[0]?.value ?? {};
    const references = findReferences(config, kustomizationFields).map(({ role, value }) =>
      role === 'data' ? String(value).replace(/^[^=]*=/, '') : String(value),
    );
    const home = textAt(config, 'helmGlobals', 'chartHome') ?? 'charts';
    const charts = findField(config, 'helmCharts.*.name').map(({ value }) => `${home}/${value}`);
    return [...references, ...charts].flatMap((written) => pathFrom(path, written) ?? []);
  }
}

function filesIn({ files, folders }: Folder): string[] {
  return [...files, ...folders.flatMap(filesIn)];
}
