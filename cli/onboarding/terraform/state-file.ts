import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { decodeText } from '../../../functions/manifests/yaml/documents.ts';
import { InputError, messageOf } from '../../../functions/model/errors.ts';
import { type Json, parseJson, valueAt } from '../../../functions/model/json.ts';
import { type State, shownState, storedState } from './state-formats.ts';

const pull = 'Give the output of `terraform state pull`.';

/** No error quotes the file, because a state is full of secrets. */
export async function readState(source: string): Promise<State> {
  const file = source === '-' ? 'standard input' : source;
  function fail(message: string): never {
    throw new InputError({ file, message });
  }

  const bytes = await (source === '-' ? buffer(process.stdin) : readFile(source)).catch((error) =>
    fail(`It cannot be read: ${messageOf(error)}. Name a state file, or - for standard input.`),
  );
  if (bytes.toString('latin1', 0, 4) === 'PK\x03\x04') fail(`This is a saved plan, and not a state. ${pull}`);
  const text = decodeText(bytes, file);
  if (typeof text !== 'string') fail(`It is not UTF-8 text. If it is encrypted or compressed, undo that. ${pull}`);

  let document: Json;
  try {
    document = parseJson(text);
  } catch {
    if (text.trim() === '') fail(`It is empty. ${pull}`);
    fail(
      `${/^\s*\{/.test(text) ? 'Its JSON is truncated or damaged' : 'It is not JSON, so it is encrypted or no state'}. ${pull}`,
    );
  }
  const mistake = mistakeIn(document);
  if (mistake) fail(mistake);

  const parsed = (valueAt(document, 'version') === 4 ? storedState : shownState).safeParse(document);
  if (parsed.success) return parsed.data;
  return fail(`It is damaged: ${parsed.error.issues[0]?.path.join('.')} is not as Terraform writes it. ${pull}`);
}

function mistakeIn(document: Json): string | undefined {
  const has = (key: string) => valueAt(document, key) !== undefined;
  const version = valueAt(document, 'version');
  if (has('encrypted_data'))
    return 'OpenTofu has encrypted it. Give the output of `tofu state pull`, which decrypts it.';
  if (has('sops')) return 'SOPS has encrypted it. Give the output of `sops --decrypt`.';
  if (has('planned_values')) return `This is a plan, and not a state. ${pull}`;
  if (has('backend')) return `This only says which backend holds the state. ${pull}`;
  if (version === 4 || has('format_version')) return undefined;
  if (typeof version !== 'number' || !has('serial')) return `This is not a Terraform state. ${pull}`;
  return `It has state format ${version}, and Lockstep reads format 4. Give the output of \`terraform show -json\`, from Terraform 0.12 or later.`;
}
