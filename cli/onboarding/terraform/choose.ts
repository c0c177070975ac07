import { isDeepStrictEqual } from 'node:util';
import { isFormerTool } from '../../../functions/engine/fields/managers.ts';
import { findFields } from '../../../functions/model/field-pattern.ts';
import { groupsOf } from '../../../functions/model/group-by.ts';
import { idOf, type KubeObject, keyOf, typeOf } from '../../../functions/model/object.ts';
import { type Inventory, type Remark, type TerraformResource, unusedDocuments } from './inventory.ts';

interface Choice {
  /** One for each object. */
  taken: TerraformResource[];
  /** The addresses that Terraform is to let go of. */
  handedOver: string[];
  /** What stays with Terraform, each with the reason and what to do. */
  left: Remark[];
  notes: Remark[];
}

const askForSecrets =
  'would land in Git as plain text. Pass --include-secrets, and encrypt the file before you commit it, or leave it with Terraform.';
const staysBehind =
  'It has a deposed object, which is not written. Let Terraform destroy that first, or it stays behind.';
const mayBeElsewhere =
  'Another address records its object with another uid, so there may be two clusters. Refresh, and import the output of `terraform state pull`.';

export function choose({ entries, unreadable, others }: Inventory, includeSecrets: boolean): Choice {
  const choices = groupsOf(entries, ({ provider, object }) => `${provider} ${keyOf(idOf(object))}`).map((claims) =>
    chooseAmong(claims, includeSecrets),
  );
  const left = [...choices.flatMap(({ left = [] }) => left), ...unreadable, ...others];
  // A deposed instance shares its address with its successor, and goes or stays with it.
  const kept = new Set(left.map(({ address }) => address));
  const handedOver = new Set(choices.flatMap(({ handedOver = [] }) => handedOver));
  return {
    taken: choices.flatMap(({ taken = [] }) => taken),
    handedOver: [...handedOver].filter((address) => !kept.has(address)),
    left: left.map(({ address, message }) => ({ address, message })),
    notes: choices.flatMap(({ notes = [] }) => notes),
  };
}

/** Decides about one object, which is usually claimed by one address. */
function chooseAmong(claims: TerraformResource[], includeSecrets: boolean): Partial<Choice> {
  const remark =
    (message: string) =>
    ({ address }: TerraformResource) => ({ address, message });
  const [first, ...rest] = claims.filter(({ deposed }) => !deposed);
  if (!first) return { notes: claims.map(remark(staysBehind)) };

  const entry = { ...first, sensitiveIn: (object: KubeObject) => claims.flatMap((claim) => claim.sensitiveIn(object)) };
  if (holdsSecrets(entry) && !includeSecrets) {
    const what = typeOf(entry.object) === 'Secret' ? 'A Secret, whose values' : 'It holds sensitive values, which';
    return { left: [first, ...rest].map(remark(`${what} ${askForSecrets}`)) };
  }

  const strangers = rest.filter(({ uid }) => uid && first.uid && uid !== first.uid);
  const noteTwin = ({ address, object }: TerraformResource) => {
    const likeness = isDeepStrictEqual(object, first.object)
      ? 'the same manifest'
      : 'another manifest. Check that the written one is right';
    return { address, message: `It claims the object that is written from ${first.address}, with ${likeness}.` };
  };
  return {
    taken: [entry],
    handedOver: claims.map(({ address }) => address),
    left: strangers.map(remark(mayBeElsewhere)),
    notes: [
      ...notesOn(first).map((message) => ({ address: first.address, message })),
      ...rest.filter((claim) => !strangers.includes(claim)).map(noteTwin),
    ],
  };
}

export function holdsSecrets({ object, sensitiveIn }: TerraformResource): boolean {
  return typeOf(object) === 'Secret' || sensitiveIn(object).some((steps) => findFields(object, steps).length > 0);
}

function notesOn({ tainted, computed = [], fieldManager, hasUnusedDocuments }: TerraformResource): string[] {
  return [
    tainted && 'It is tainted, so Terraform meant to replace it. Lockstep adopts it as it is.',
    computed.length > 0 &&
      'computed_fields is not carried over. If a controller changes those fields, name them under ignore.',
    fieldManager &&
      !isFormerTool({ name: fieldManager }) &&
      `Its field manager ${fieldManager} keeps a share in its fields, so one that Git drops would stay. Remove that entry from its managedFields after the adoption.`,
    hasUnusedDocuments && unusedDocuments,
  ].filter((note): note is string => Boolean(note));
}
