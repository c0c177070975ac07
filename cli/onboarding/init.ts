import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { stacksFileName } from '../../functions/config/stacks.ts';
import { folderCheckout } from '../../functions/manifests/folder-checkout.ts';
import type { Tools } from '../../functions/manifests/rendering.ts';
import { InputError } from '../../functions/model/errors.ts';
import schema from '../../lockstep.schema.json' with { type: 'json' };
import { Builds } from './builds.ts';
import { findStarts } from './controllers/starts.ts';
import type { TakeOverOptions } from './controllers/take-over.ts';
import { writeNewFiles } from './new-files.ts';
import { proposeForFolders } from './plain/proposals.ts';
import type { Findings } from './proposal.ts';
import { Repository } from './repository.ts';
import { schemaFile, stacksText } from './stacks-text.ts';

export type InitOptions = TakeOverOptions & { root?: string[] };

/** Writes a repository's first lockstep.yaml and the files that it names: all of them or none, and over nothing. */
export async function initRepository(folder: string, tools: Tools, options: InitOptions = {}): Promise<Findings> {
  await assertFresh(folder);
  const findings = await findStacks(folder, tools, options);
  if (findings.proposals.length === 0) {
    const message = 'No kustomization, chart or folder of manifests can be a stack here, so nothing was written.';
    const reasons = findings.leftOut.map(({ path, reason }) => ({ file: join(folder, path), message: reason }));
    throw new InputError([{ file: folder, message }, ...reasons]);
  }

  const files = [
    { file: stacksFileName, text: stacksText(findings) },
    ...(existsSync(join(folder, schemaFile))
      ? []
      : [{ file: schemaFile, text: `${JSON.stringify(schema, null, 2)}\n` }]),
    ...(findings.files ?? []),
  ];
  writeNewFiles(folder, files, 'Fix that, and run init again.');
  return { ...findings, files };
}

/** Where Argo CD or Flux says what is deployed, nothing is guessed from folders. */
async function findStacks(folder: string, tools: Tools, options: InitOptions): Promise<Findings> {
  const repository = await Repository.read(folderCheckout(folder));
  const builds = new Builds(repository);
  const { starts, leftOut } = findStarts(repository, builds, options);
  const theirs =
    starts.length > 0
      ? await (await import('./controllers/take-over.ts')).takeOver(
          { folder, repository, builds, tools },
          starts,
          options,
        )
      : undefined;
  const findings = theirs ?? (await proposeForFolders(repository, builds));
  const reason = 'The file is not UTF-8. Save it as UTF-8, and run init again.';
  const garbled = [...repository.garbled].map((path) => ({ path, reason }));
  const all = new Map([...findings.leftOut, ...leftOut, ...garbled].map((each) => [each.path, each]));
  return { ...findings, leftOut: [...all.values()] };
}

async function assertFresh(folder: string): Promise<void> {
  const names = await readdir(folder).catch(() => {
    throw new InputError({ file: folder, message: "This is not a folder. Name the repository's root." });
  });
  const existing = names.find((name) => /^lockstep\.ya?ml$/i.test(name));
  if (existing) {
    const message = 'This file exists, and init overwrites nothing. Edit it, or move it away and run init again.';
    throw new InputError({ file: join(folder, existing), message });
  }
}
