import { isJsonObject, type Json, leaves, type Path, setAt, textAt } from '../../model/json.ts';
import { isBuiltIn, splitApiVersion } from '../../model/object.ts';

/** Helm sends a key without a value as it is, and in a map of texts the server stores that as an empty text. */
export function withBlanks(object: Json): Json {
  if (!isJsonObject(object)) return object;
  const { group } = splitApiVersion(textAt(object, 'apiVersion') ?? '');
  const kind = textAt(object, 'kind') ?? '';
  // Below its metadata, a custom resource follows its schema, and the server drops such a key.
  const isTyped = isBuiltIn({ group }) && kind !== 'CustomResourceDefinition';
  for (const { path, value } of leaves(object)) {
    if (value !== null || typeof path.at(-1) !== 'string') continue;
    if ((isTyped || path[0] === 'metadata') && isMapOfTexts(path.slice(0, -1), kind)) setAt(object, path, '');
  }
  return object;
}

const atAnyDepth = /(^|\.)(metadata\.(labels|annotations)|matchLabels|nodeSelector|volumeAttributes)$/;
const atTheTop = /^(data|stringData|binaryData|parameters)$/;

function isMapOfTexts(path: Path, kind: string): boolean {
  const place = path.join('.');
  // The selector of any other kind holds matchLabels and matchExpressions.
  if (place === 'spec.selector') return ['Service', 'ReplicationController'].includes(kind);
  return atAnyDepth.test(place) || atTheTop.test(place);
}
