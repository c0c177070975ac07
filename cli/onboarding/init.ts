import { existsSync } from 'node:fs';
import { mkdir, readdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { stacksFileName } from '../../functions/config/stacks.ts';
import { folderCheckout } from '../../functions/manifests/folder-checkout.ts';
import type { Tools } from '../../functions/manifests/rendering.ts';
import { Tree } from '../../functions/manifests/tree.ts';
import type { Checkout } from '../../functions/model/checkout.ts';
import { InputError } from '../../functions/model/errors.ts';
import schema from '../../lockstep.schema.json' with { type: 'json' };
import { proposeForControllers } from './controllers/proposals.ts';
import { Reader } from './controllers/reader.ts';
import { findDeployable, readYamlTexts } from './folders.ts';
import { proposeFor } from './naming.ts';
import { foldIntoPatterns } from './patterns.ts';
import type { Findings } from './proposal.ts';
import { schemaFile, stacksText } from './stacks-text.ts';

/** Writes a repository's first lockstep.yaml, and the schema that it names. Nothing is overwritten. */
export async function initRepository(folder: string, tools: Tools): Promise<{ written: string[] } & Findings> {
  await assertFresh(folder);
  const { proposals, leftOut } = await findStacks(folderCheckout(folder), tools);
  if (proposals.length === 0) {
    const message = 'No kustomization, chart or folder of manifests can be a stack here, so nothing was written.';
    const reasons = leftOut.map(({ path, reason }) => ({ file: join(folder, path), message: reason }));
    throw new InputError([{ file: folder, message }, ...reasons]);
  }

  const files = [{ file: join(folder, stacksFileName), text: stacksText({ proposals, leftOut }) }];
  if (!existsSync(join(folder, schemaFile)))
    files.push({ file: join(folder, schemaFile), text: `${JSON.stringify(schema, null, 2)}\n` });
  for (const { file, text } of files) {
    await mkdir(dirname(file), { recursive: true });
    await writeFile(file, text, { flag: 'wx' });
  }
  return { written: files.map(({ file }) => file), proposals, leftOut };
}

/** What Argo CD or Flux deploys from here, or else every folder that looks deployable. */
async function findStacks(checkout: Checkout, tools: Tools): Promise<Findings> {
  const tree = new Tree(checkout);
  const [{ paths, leftOut }, texts] = await Promise.all([findDeployable(tree), readYamlTexts(tree)]);
  const reader = new Reader(checkout, texts, tools);
  const files = [...texts.keys()].filter((file) => reader.mayDeliver(file));
  const theirs = files.length > 0 ? await proposeForControllers(reader, paths, files) : undefined;
  if (theirs?.proposals.length) return theirs;
  return {
    proposals: await foldIntoPatterns(tree, proposeFor(paths)),
    leftOut: [...leftOut, ...(theirs?.leftOut ?? [])],
  };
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
