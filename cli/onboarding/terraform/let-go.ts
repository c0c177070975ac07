import { shellWord } from '../../../functions/report/shell.ts';
import { resourceOf } from './addresses.ts';

export const removedFile = 'removed.tf';
export const scriptFile = 'state-rm.sh';

/** Without the lifecycle block Terraform would destroy the objects, so it stays although OpenTofu 1.7 to 1.9 refuse it. */
export function removedText(resources: string[]): string {
  const heading = `# Put this beside your configuration, delete these resources' own blocks, and apply. The objects stay in the cluster.
# It needs Terraform 1.7 or OpenTofu 1.10. With an older one, or if the plan fails, run ${scriptFile} instead.
`;
  const block = (resource: string) =>
    `\nremoved {\n  from = ${resource}\n\n  lifecycle {\n    destroy = false\n  }\n}\n`;
  return heading + resources.map(block).join('');
}

export function scriptText(addresses: string[]): string {
  return `#!/bin/sh
# Run this in your configuration's folder, for OpenTofu as: sh ${scriptFile} tofu
# The objects stay in the cluster. Then take these out of the configuration, or the next apply claims them again.
exec "\${1:-terraform}" state rm \\
  ${addresses.map(shellWord).join(' \\\n  ')}
`;
}

/** A removed block lets go of all instances of a resource, so one that keeps some gets none. */
export function splitResources(handedOver: string[], kept: string[]): { whole: string[]; partial: string[] } {
  const keeping = new Set(kept.map(resourceOf));
  const resources = [...new Set(handedOver.map(resourceOf))];
  return {
    whole: resources.filter((resource) => !keeping.has(resource)),
    partial: resources.filter((resource) => keeping.has(resource)),
  };
}
