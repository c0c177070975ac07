import type { Problem } from '../../model/errors.ts';
import { textAt } from '../../model/json.ts';
import type { Renderer } from '../../ports/renderer.ts';
import type { Finish } from '../finish.ts';
import { itemsOf, toManifests } from '../objects.ts';
import type { Rendering } from '../rendering.ts';
import { withoutDotenvMetadata } from '../sops/file.ts';
import type { Tree } from '../tree.ts';
import { type Document, decodeText, readDocuments, StackBudget, withSeparators } from '../yaml/documents.ts';
import { formatDocuments } from '../yaml/format.ts';
import { kubectlDialect } from '../yaml/scalars.ts';
import { type Edit, withEdits } from './edits.ts';
import type { StagedFile } from './origins.ts';
import { findOrigins } from './origins.ts';
import type { Role } from './references.ts';
import { blame } from './refusal.ts';
import { mayExpand, mayLoseDocuments } from './rules.ts';
import type { Staging } from './staging.ts';

/** `charts` holds what each of the staging's charts rendered. */
export async function buildKustomization(
  tree: Tree,
  staging: Staging,
  charts: Map<string, Document[]>,
  renderer: Renderer,
  finish: Finish,
): Promise<Rendering> {
  const failed = (errors: Problem[]) => ({ manifests: [], errors, warnings: [] });
  const staged = await Promise.all(
    [...staging.files].map(async ([path, file]) => ({ path, ...file, bytes: await tree.read(file.source) })),
  );
  const budget = new StackBudget();
  const unreadable = staged.flatMap((file) => checkText(file, budget));
  if (unreadable.length > 0) return failed(unreadable);

  const files = new Map(staged.map(({ path, role, bytes }) => [path, forKustomize(role, bytes)]));
  for (const [path, documents] of [...staging.configs, ...charts])
    files.set(path, Buffer.from(formatDocuments(documents)));
  const build = (edits: Edit[]) => {
    const top = edits.length > 0 && formatDocuments([withEdits(staging.configs.get(staging.top)?.[0], edits)]);
    const edited = top ? new Map(files).set(staging.top, Buffer.from(top)) : files;
    return renderer({ tool: 'kustomize', folder: staging.folder, files: edited });
  };
  const answer = await build(staging.edits);
  if ('refusal' in answer) {
    // Our own reader finds every broken file at once, with its line.
    const errors = staged.flatMap(checkYaml);
    return failed(errors.length > 0 ? errors : [await blame(answer.refusal, staging, build)]);
  }

  const output = readDocuments(Buffer.from(answer.output), staging.file, kubectlDialect, new StackBudget());
  const { placeOf, generatedFrom } = findOrigins(staging, staged, [...charts.values()].flat());
  const { manifests, errors, ...finished } = await finish(
    output.documents.flatMap(itemsOf).map(({ value }) => ({ value, placeOf: placeOf(value) })),
    staged.map(({ source, bytes }) => ({ file: source, bytes })),
  );
  for (const manifest of manifests) {
    const name = generatedFrom(manifest.object);
    if (name !== undefined) manifest.generatedFrom = name;
  }
  const outputErrors = output.errors.map(({ message }) => ({
    file: staging.file,
    message: `In its output: ${message}`,
  }));
  return { ...finished, manifests, errors: [...outputErrors, ...errors] };
}

function forKustomize(role: Role, bytes: Uint8Array): Uint8Array {
  if (role === 'env') return withoutDotenvMetadata(bytes);
  if (role !== 'resource' && role !== 'patch') return bytes;
  const text = new TextDecoder().decode(bytes);
  return mayLoseDocuments(text) ? Buffer.from(withSeparators(text)) : bytes;
}

function checkText({ source, role, bytes }: StagedFile, budget: StackBudget): Problem[] {
  if (role === 'data') return [];
  const text = decodeText(bytes, source);
  if (typeof text !== 'string') return [text];
  return role !== 'env' && (mayExpand(text) || mayLoseDocuments(text))
    ? readDocuments(bytes, source, kubectlDialect, budget).errors
    : [];
}

function checkYaml({ source, role, bytes }: StagedFile): Problem[] {
  if (role === 'data' || role === 'env') return [];
  const { documents, errors } = readDocuments(bytes, source);
  if (role !== 'resource') return errors;
  // Anything else may be completed by a patch.
  const unnamed = documents
    .flatMap(itemsOf)
    .filter(({ value }) => !textAt(value, 'kind') || !textAt(value, 'metadata', 'name'));
  return [...errors, ...toManifests(unnamed).errors];
}
