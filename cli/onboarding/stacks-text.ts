import { harmless } from '../../functions/report/text.ts';
import { yamlText } from '../yaml-text.ts';
import type { Findings, Proposal } from './proposal.ts';

/** In a hidden folder, so that no stack reads it as a manifest. */
export const schemaFile = '.github/lockstep.schema.json';

const initHeading = `# yaml-language-server: $schema=${schemaFile}
#
# A stack is a folder that is applied to one cluster. For each of them:
# - Check "cluster". It names one of the operator's clusters, or in the CLI a kubeconfig context.
# - Add "namespace" if its objects name none and do not belong in "default".
# - Once its plans look right, change "apply" from off, which only plans, to auto or manual.
`;

export function stacksText({ proposals, leftOut, notes = [], freezes = [] }: Findings, heading = initHeading): string {
  const remarks = [...notes, ...leftOut.map(({ path, reason }) => `No stack for ${path || '.'}: ${reason}`)];
  const sections = [
    `${heading}stacks:\n${proposals.map(entryText).join('\n')}`,
    freezes.length > 0 ? yamlText({ freezes }) : '',
    remarks.map(comment).join(''),
  ];
  return sections.filter(Boolean).join('\n');
}

function entryText(proposal: Proposal): string {
  const { name, origin, path, cluster, clusterReason, apply = 'off', settings = {}, notes = [] } = proposal;
  const given = Object.entries(settings).filter(
    ([, value]) => value !== undefined && (!Array.isArray(value) || value.length > 0),
  );
  const body = notes.map(comment).join('') + (given.length > 0 ? yamlText(Object.fromEntries(given)) : '');
  return `  - name: ${scalar(name)}${origin ? ` # ${harmless(origin)}` : ''}
    path: ${scalar(path || '.')}
    cluster: ${scalar(cluster)} # ${clusterReason}
    apply: ${apply}
${body.replace(/^(?=.)/gm, '    ')}`;
}

function comment(text: string): string {
  return `# ${harmless(text)}\n`;
}

/** Quoted unless an editor, too, would take it for text. */
function scalar(text: string): string {
  return /^(?!(true|false|null|yes|no|on|off|y|n)$)[a-z][\w./*-]*$/i.test(text) ? text : JSON.stringify(text);
}
