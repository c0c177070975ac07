import { posix } from 'node:path';
import * as z from 'zod';
import { kustomizationNames } from '../../../functions/manifests/kustomize/names.ts';
import { parentOf, pathFrom } from '../../../functions/manifests/tree.ts';
import { readDocuments } from '../../../functions/manifests/yaml/documents.ts';
import { isJsonObject, type JsonObject, listAt, textAt, valueAt } from '../../../functions/model/json.ts';
import { mergeValues, parseValuePath, setValue } from '../controllers/helm-values.ts';
import type { Lookups } from '../controllers/reader.ts';
import { type Declared, type Draft, fromRelease } from '../controllers/unit.ts';
import type { Repository } from '../repository.ts';

export const valuesReference = z.strictObject({
  kind: z.string(),
  name: z.string(),
  valuesKey: z.string().default('values.yaml'),
  targetPath: z.string().optional(),
  optional: z.boolean().optional(),
  literal: z.boolean().optional(),
});

interface Spec {
  values: JsonObject;
  valuesFrom: z.infer<typeof valuesReference>[];
}

/** A file that a generator reads stays the source of its values. Any other ConfigMap's are copied, and a Secret's never. */
export function valuesOf(
  { values, valuesFrom }: Spec,
  namespace: string,
  { repository, objects }: Lookups,
): Partial<Draft> & { valuesFiles: string[] } {
  const result = { valuesFiles: [] as string[], unresolved: [] as string[], notes: [] as string[] };
  let copied: JsonObject | undefined;
  const settings: ((into: JsonObject) => void)[] = [];

  for (const { kind, name, valuesKey, targetPath, literal } of valuesFrom) {
    const declared = objects.find({ kind, name, namespace });
    const text = kind === 'ConfigMap' && !declared?.decrypted ? textAt(declared?.object, 'data', valuesKey) : undefined;
    const file = declared && !targetPath && !copied ? generatorFile(declared, valuesKey, repository) : undefined;
    const { documents, errors } = readDocuments(Buffer.from(text ?? ''), '');
    const parsed = documents[0]?.value ?? {};
    const path = parseValuePath(targetPath ?? '');
    if (file && (kind === 'Secret' || repository.texts.get(file) === text)) {
      result.valuesFiles.push(fromRelease(file));
      continue;
    }
    if (text !== undefined && path && !/[,\\]/.test(text)) {
      const quoted = literal ? text : /^(["'])(.*)\1$/s.exec(text)?.[2];
      settings.push((into) => setValue(into, path, quoted ?? text, quoted !== undefined));
    } else if (text !== undefined && !targetPath && errors.length === 0 && isJsonObject(parsed)) {
      copied = mergeValues(copied ?? {}, parsed);
    } else {
      result.unresolved.push(
        `valuesFrom: init found no file from which a stack can read ${valuesKey} of the ${kind} ${name}. Commit those values, secret ones encrypted with SOPS, and list the file under helm.valuesFiles.`,
      );
      continue;
    }
    result.notes.push(`values.yaml has a copy of ${valuesKey} of the ConfigMap ${name}. Change it there from now on.`);
  }
  const merged = structuredClone(mergeValues(copied ?? {}, values));
  for (const set of settings) set(merged);
  return { ...result, values: merged };
}

/** The one file that a kustomization's generator puts under this key. */
function generatorFile(
  { object, generatedFrom, inputs }: Declared,
  key: string,
  repository: Repository,
): string | undefined {
  const field = object.kind === 'Secret' ? 'secretGenerator' : 'configMapGenerator';
  const files = inputs
    .filter((file) => kustomizationNames.includes(posix.basename(file)))
    .flatMap((file) =>
      listAt(repository.documentsIn(file)[0]?.value, field)
        .filter((generator) => valueAt(generator, 'name') === (generatedFrom ?? object.metadata.name))
        .flatMap((generator) => listAt(generator, 'files').map((entry) => String(entry).split('=')))
        .filter(([first = '', second]) => (second ? first : posix.basename(first)) === key)
        .flatMap((entry) => pathFrom(parentOf(file), entry.at(-1) ?? '') ?? []),
    );
  return files.length === 1 ? files[0] : undefined;
}
