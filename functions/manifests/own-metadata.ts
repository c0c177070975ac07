import type { Kustomize } from '../config/kustomize.ts';
import { isJsonObject, objectAt } from '../model/json.ts';
import type { Document } from './yaml/documents.ts';

/** Flux sets its commonMetadata on the finished objects, so no patch, selector or pod template sees it. */
export function withOwnMetadata(document: Document, { labels = [], annotations = {} }: Kustomize): Document {
  const { value } = document;
  const metadata = objectAt(value, 'metadata');
  if (!isJsonObject(value) || !metadata) return document;
  const own = labels.filter(({ includeSelectors, includeTemplates }) => !includeSelectors && !includeTemplates);
  const added = { labels: own.flatMap(({ pairs }) => Object.entries(pairs)), annotations: Object.entries(annotations) };
  const maps = Object.entries(added)
    .filter(([map, pairs]) => pairs.length > 0 && isJsonObject(metadata[map] ?? {}))
    .map(([map, pairs]) => [map, { ...objectAt(metadata, map), ...Object.fromEntries(pairs) }]);
  return { ...document, value: { ...value, metadata: { ...metadata, ...Object.fromEntries(maps) } } };
}
