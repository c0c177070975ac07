import { type Json, leaves, type Path } from '../../../functions/model/json.ts';

// Shorter ones are often words, such as a database's user, that stand in manifests for other reasons.
const shortestSecret = 12;

/**
 * A value loses its mark inside a kubectl_manifest. Where the state also holds it with the mark, as for a random_password,
 * it can be recognised all the same.
 */
export function secretFinder(marked: (Json | undefined)[]): (manifest: Json) => Path[] {
  const secrets = marked
    .flatMap((value) => leaves(value))
    .flatMap(({ value }) => (typeof value === 'string' && value.length >= shortestSecret ? value : []));
  const forms = [...new Set([...new Set(secrets)].flatMap(spellingsOf))];
  const holdsOne = (value: Json) =>
    typeof value === 'string' && value.length >= shortestSecret && forms.some((form) => value.includes(form));
  // A name that is also in some Secret, as a host or a database, is no secret.
  const isName = (path: Path) => ['name', 'namespace', 'apiVersion', 'kind'].includes(String(path.at(-1)));
  return (manifest) => leaves(manifest).flatMap(({ path, value }) => (holdsOne(value) && !isName(path) ? [path] : []));
}

/** As it is, and after Terraform's base64encode, urlencode and jsonencode. */
function spellingsOf(secret: string): string[] {
  const bytes = Buffer.from(secret);
  const hex = (character: string) => character.charCodeAt(0).toString(16).padStart(2, '0');
  const inUrl = bytes.toString('latin1').replace(/[^\w .~-]/g, (byte) => `%${hex(byte).toUpperCase()}`);
  const quoted = JSON.stringify(secret).slice(1, -1);
  const inJson = quoted.replace(/[<>&]/g, (character) => `\\u00${hex(character)}`);
  return [secret, bytes.toString('base64'), inUrl.replaceAll(' ', '+'), quoted, inJson];
}
