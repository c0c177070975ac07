import { isDeepStrictEqual } from 'node:util';
import { isFormerTool } from '../../../functions/engine/fields/managers.ts';
import { findFields } from '../../../functions/model/field-pattern.ts';
import { groupsOf } from '../../../functions/model/group-by.ts';
import { idOf, keyOf, typeOf } from '../../../functions/model/object.ts';
import type { Entry, Inventory, Remark } from './inventory.ts';

export interface Choice {
  /** One for each object. */
  taken: Entry[];
  /** Every address that claims a taken object. */
  released: string[];
  /** What stays with Terraform, each with the reason and what to do. */
  left: Remark[];
  notes: Remark[];
}

const askForSecrets = 'Pass --include-secrets, and encrypt the file before you commit it, or leave it with Terraform.';

export function choose({ entries, unreadable, others }: Inventory, includeSecrets: boolean): Choice {
  const choice: Choice = { taken: [], released: [], left: [], notes: [] };
  const leave = ({ address }: Entry, message: string) => choice.left.push({ address, message });
  const note = ({ address }: Entry, message: string) => choice.notes.push({ address, message });

  for (const claims of groupsOf(entries, ({ provider, object }) => `${provider} ${keyOf(idOf(object))}`)) {
    const first = claims.find(({ deposed }) => !deposed);
    if (!first) {
      for (const entry of claims)
        note(
          entry,
          'It has a deposed object, which is not written. Let Terraform destroy that first, or it stays behind.',
        );
      continue;
    }
    const entry = { ...first, sensitive: claims.flatMap(({ sensitive }) => sensitive) };
    const current = claims.filter(({ deposed }) => !deposed);
    if (holdsSecrets(entry) && !includeSecrets) {
      const what = typeOf(entry.object) === 'Secret' ? 'A Secret, whose values' : 'It holds sensitive values, which';
      for (const claim of current) leave(claim, `${what} would land in Git as plain text. ${askForSecrets}`);
      continue;
    }
    choice.taken.push(entry);
    for (const message of notesOn(entry)) note(entry, message);
    for (const claim of claims) {
      if (!claim.deposed && claim.uid && first.uid && claim.uid !== first.uid) {
        leave(
          claim,
          `It names the object of ${first.address} with another uid, so it may be in another cluster. Import the output of \`terraform state pull\`, after a refresh.`,
        );
        continue;
      }
      choice.released.push(claim.address);
      if (claim === first || claim.deposed) continue;
      const likeness = isDeepStrictEqual(claim.object, first.object)
        ? 'the same manifest'
        : 'another manifest. Check that the written one is right';
      note(claim, `It claims the object that is written from ${first.address}, with ${likeness}.`);
    }
  }
  const left = [...choice.left, ...unreadable.map(({ address, message }) => ({ address, message })), ...others];
  const kept = new Set(left.map(({ address }) => address));
  return { ...choice, left, released: [...new Set(choice.released)].filter((address) => !kept.has(address)) };
}

export function holdsSecrets({ object, sensitive }: Entry): boolean {
  return typeOf(object) === 'Secret' || sensitive.some((steps) => findFields(object, steps).length > 0);
}

function notesOn({ tainted, computed = [], fieldManager, notes = [] }: Entry): string[] {
  return [
    tainted && 'It is tainted, so Terraform meant to replace it. Lockstep adopts it as it is.',
    computed.length > 0 &&
      'computed_fields is not carried over. If a controller changes those fields, name them under ignore.',
    fieldManager &&
      !isFormerTool({ name: fieldManager }) &&
      `Its field manager ${fieldManager} keeps a share in its fields, so one that Git drops would stay. Remove that entry from its managedFields after the adoption.`,
    ...notes,
  ].filter((note): note is string => Boolean(note));
}
