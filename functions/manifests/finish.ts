import type { Stack } from '../config/stacks.ts';
import type { Keyring } from '../ports/keyring.ts';
import { itemsOf, toManifests } from './objects.ts';
import { omittedIdentity } from './omit.ts';
import { withOwnMetadata } from './own-metadata.ts';
import type { Rendering } from './rendering.ts';
import { Decryption } from './sops/decrypt.ts';
import type { SourceFile } from './sops/file.ts';
import type { Survey } from './survey.ts';
import { substitute } from './variables/substitute.ts';
import { readVariables } from './variables/values.ts';
import type { Document } from './yaml/documents.ts';

/** Turns what was rendered from `sources` into manifests. */
export type Finish = (documents: Document[], sources: SourceFile[]) => Promise<Rendering>;

/** Variables come first, so that no decrypted text is ever searched for them, and checks last. */
export async function finisherFor(survey: Survey, stack: Stack, keyring?: Keyring): Promise<Finish> {
  const variables = stack.substitute || stack.substituteFrom ? await readVariables(survey, stack) : undefined;
  return async (documents, sources) => {
    const rendered = documents
      .flatMap(itemsOf)
      .map((document) => (variables ? substitute(document, variables.values, sources) : { document, errors: [] }))
      .map((each) => ({ ...each, omitted: omittedIdentity(stack, each.document.value) }));
    const filled = rendered.filter(({ omitted }) => !omitted);
    const labelled = (document: Document) => (stack.kustomize ? withOwnMetadata(document, stack.kustomize) : document);
    const decryption = new Decryption([...sources, ...(variables?.sources ?? [])], keyring);
    const decrypted = await Promise.all(
      filled.filter(({ errors }) => errors.length === 0).map(({ document }) => decryption.decrypt(labelled(document))),
    );
    const { manifests, errors } = toManifests(decrypted.flatMap((document) => document ?? []));
    return {
      manifests,
      ...(stack.omit && { omitted: rendered.flatMap(({ omitted }) => omitted ?? []) }),
      errors: [...filled.flatMap(({ errors }) => errors), ...decryption.errors, ...errors],
      warnings: [...decryption.unopened]
        .sort()
        .map((file) => `${file}: Its encrypted values were not checked. A plan checks them.`),
    };
  };
}
