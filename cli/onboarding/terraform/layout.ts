import { type FieldRule, stacksFileName } from '../../../functions/config/stacks.ts';
import { parseFieldPattern } from '../../../functions/model/field-pattern.ts';
import { groupBy } from '../../../functions/model/group-by.ts';
import { objectAt } from '../../../functions/model/json.ts';
import { idOf, type KubeObject, nameOf, type ObjectId } from '../../../functions/model/object.ts';
import { pathText } from '../../../functions/report/summary.ts';
import { manifestText } from '../../yaml-text.ts';
import { fullName, uniqueNamer } from '../naming.ts';
import type { NewFile } from '../new-files.ts';
import type { Proposal } from '../proposal.ts';
import { stacksText } from '../stacks-text.ts';
import { defaultProvider } from './addresses.ts';
import { holdsSecrets } from './choose.ts';
import type { TerraformResource } from './inventory.ts';

interface Placed extends ObjectId, NewFile {
  address: string;
  stack: string;
}

const heading = `# A stack is a folder that is applied to one cluster. For each of them:
# - Check "cluster". It names one of the operator's clusters, or in the CLI a kubeconfig context.
# - Once Terraform has let go, change "apply" from manual to auto, so that merges apply by themselves.
`;

/** A stack for each provider configuration, because each may be another cluster, and a file for each object. */
export function layOut(entries: TerraformResource[], context: string): { objects: Placed[]; stacksFile: NewFile } {
  const [uniqueStack, uniqueFile] = [uniqueNamer(), uniqueNamer()];
  const groups = groupBy(entries, ({ provider }) => provider);
  const stacks = [...groups].map(([provider, group]) => {
    const name = uniqueStack(fullName(provider));
    const path = `manifests/${name}`;
    const cluster =
      groups.size === 1 || provider === defaultProvider
        ? { cluster: context, clusterReason: 'the state does not say which' }
        : { cluster: name, clusterReason: "a guess, from the provider's alias" };
    const settings = {
      ignore: rulesFor(group, ({ ignored }) => ignored),
      sensitive: rulesFor(group, ({ object, sensitiveIn }) => sensitiveIn(object)),
    };
    const place = (entry: TerraformResource): Placed => {
      const id = idOf(entry.object);
      const folder = id.namespace ? `${path}/${fullName(id.namespace).toLowerCase()}` : path;
      const file = `${uniqueFile(`${folder}/${fullName(id.kind).slice(0, 63).toLowerCase()}-${fullName(id.name)}`)}.yaml`;
      return {
        address: entry.address,
        ...id,
        stack: name,
        file,
        text: manifestText(annotated(entry)),
        isSecret: holdsSecrets(entry),
      };
    };
    return {
      proposal: { name, path, ...cluster, apply: 'manual', settings } satisfies Proposal,
      objects: group.map(place),
    };
  });
  const text = stacksText({ proposals: stacks.map(({ proposal }) => proposal), leftOut: [] }, heading);
  return { objects: stacks.flatMap(({ objects }) => objects), stacksFile: { file: stacksFileName, text } };
}

function rulesFor(entries: TerraformResource[], patternsOf: (entry: TerraformResource) => string[][]): FieldRule[] {
  return entries.flatMap((entry) => {
    // The provider takes any text for a field, and one that names none would spoil the whole file.
    const fields = [...new Set(patternsOf(entry).map(pathText))].filter(parseFieldPattern);
    return fields.length > 0 ? { objects: nameOf(idOf(entry.object)), fields } : [];
  });
}

function annotated({ object, annotations: added }: TerraformResource): KubeObject {
  const annotations = { ...added, ...objectAt(object, 'metadata', 'annotations') };
  return Object.keys(annotations).length > 0 ? { ...object, metadata: { ...object.metadata, annotations } } : object;
}
