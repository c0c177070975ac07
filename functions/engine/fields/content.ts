import { type JsonObject, objectAt, setKey } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { ownerLabel, secretFieldsAnnotation, stackAnnotation } from '../owner-labels.ts';
import { fieldsAnnotation } from './managers.ts';

const serverMetadata = [
  'uid',
  'resourceVersion',
  'generation',
  'creationTimestamp',
  'deletionTimestamp',
  'deletionGracePeriodSeconds',
  'managedFields',
  'selfLink',
];

const bookkeeping = Object.entries({
  labels: [ownerLabel],
  annotations: [
    stackAnnotation,
    secretFieldsAnnotation,
    fieldsAnnotation,
    'kubectl.kubernetes.io/last-applied-configuration',
    'deployment.kubernetes.io/revision',
    'deprecated.daemonset.template.generation',
  ],
});

/** A copy without what the server, its controllers and Lockstep note on it. Never sent, compared or shown. */
export function contentOf(object: KubeObject): KubeObject {
  const content = without(object, ['status']);
  content.metadata = without(object.metadata, serverMetadata);
  for (const [key, notes] of bookkeeping) {
    const map = objectAt(content.metadata, key);
    const kept = map && without(map, notes);
    if (kept && Object.keys(kept).length > 0) content.metadata[key] = kept;
    else if (kept) delete content.metadata[key];
  }
  return content;
}

/** None of `keys` is one that the type requires. */
function without<Map extends JsonObject>(map: Map, keys: string[]): Map {
  const rest: JsonObject = {};
  for (const key of Object.keys(map)) if (!keys.includes(key)) setKey(rest, key, map[key]);
  return rest as Map;
}
