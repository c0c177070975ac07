import { leaves } from '../../../functions/engine/fields/sensitive.ts';
import { type Json, type Path, valueAt } from '../../../functions/model/json.ts';
import type { Instance } from './state-formats.ts';

// Shorter ones are often words, such as a database's user, that stand in manifests for other reasons.
const shortestSecret = 12;

/**
 * A value loses its mark inside a kubectl_manifest. Where the state also holds it with the mark, as for a random_password,
 * it can be recognised all the same.
 */
export function secretFinder(instances: Instance[], sensitiveOutputs: Json[]): (manifest: Json) => Path[] {
  const marked = instances.flatMap(({ attributes, marked }) => marked.map((path) => valueAt(attributes, ...path)));
  const secrets = [...marked, ...sensitiveOutputs]
    .flatMap((value) => leaves(value, []))
    .flatMap(({ value }) => (typeof value === 'string' && value.length >= shortestSecret ? value : []));
  const forms = [...new Set(secrets)].flatMap((secret) => [secret, Buffer.from(secret).toString('base64')]);
  const holdsOne = (value: Json) =>
    typeof value === 'string' && value.length >= shortestSecret && forms.some((form) => value.includes(form));
  // A name that is also in some Secret, as a host or a database, is no secret.
  const isName = (path: Path) => path.at(-1) === 'name' || path.at(-1) === 'namespace';
  return (manifest) =>
    leaves(manifest, []).flatMap(({ path, value }) => (holdsOne(value) && !isName(path) ? [path] : []));
}
