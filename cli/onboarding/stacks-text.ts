import { formatJson, isJsonObject } from '../../functions/model/json.ts';
import { harmless } from '../../functions/report/text.ts';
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

export function stacksText({ proposals, leftOut }: Findings, heading = initHeading): string {
  const remarks = leftOut.map(({ path, reason }) => `\n# ${harmless(`No stack for ${path || '.'}: ${reason}`)}\n`);
  return `${heading}stacks:\n${proposals.map(entryText).join('\n')}${remarks.join('')}`;
}

function entryText({ name, path, cluster, clusterReason, apply = 'off', settings = {}, gaps = [] }: Proposal): string {
  const given = Object.entries(settings).filter(([, value]) => !Array.isArray(value) || value.length > 0);
  const lines = [
    ...linesOf(Object.fromEntries(given)),
    ...gaps.map((gap) => `# ${harmless(`Not carried over: ${gap}`)}`),
  ];
  return `  - name: ${scalar(name)}
    path: ${scalar(path || '.')}
    cluster: ${scalar(cluster)} # ${clusterReason}
    apply: ${apply}
${lines.map((line) => `    ${line}\n`).join('')}`;
}

function linesOf(map: object): string[] {
  return Object.entries(map).flatMap(([key, value]) => {
    if (value === undefined) return [];
    const blocks = Array.isArray(value) && value.every(isJsonObject) ? value.map(linesOf) : [];
    const below = isJsonObject(value)
      ? linesOf(value)
      : blocks.flatMap((lines) =>
          (lines.length > 0 ? lines : ['{}']).map((line, index) => `${index ? ' ' : '-'} ${line}`),
        );
    return below.length > 0
      ? [`${scalar(key)}:`, ...below.map((line) => `  ${line}`)]
      : `${scalar(key)}: ${inline(value)}`;
  });
}

function inline(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(inline).join(', ')}]`;
  return typeof value === 'string' ? scalar(value) : formatJson(value);
}

/** Quoted unless an editor, too, would take it for text. */
function scalar(text: string): string {
  return /^(?!(true|false|null|yes|no|on|off|y|n)$)[a-z][\w./*-]*$/i.test(text) ? text : JSON.stringify(text);
}
