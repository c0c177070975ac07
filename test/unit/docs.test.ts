import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { load } from 'js-yaml';
import { fromMarkdown } from 'mdast-util-from-markdown';
import { describe, expect, test } from 'vitest';
import { program } from '../../cli/program.ts';
import { operatorConfig } from '../../functions/config/operator.ts';
import { stacksFile } from '../../functions/config/stacks.ts';
import { folderCheckout } from '../../functions/manifests/folder-checkout.ts';
import { readStacks } from '../../functions/manifests/stacks-file.ts';
import { referencePages } from '../../scripts/reference/index.ts';
import { folderWith } from './manifests/support.ts';

const root = fileURLToPath(new URL('../../', import.meta.url));
const read = (path: string) => readFileSync(join(root, path), 'utf8');
const pagesIn = (folder: string) =>
  readdirSync(join(root, folder), { recursive: true, encoding: 'utf8' }).flatMap((name) =>
    name.endsWith('.md') ? join(folder, name) : [],
  );
const pages = ['README.md', ...pagesIn('docs'), ...pagesIn('examples')];

const smallestService = {
  repositories: [{ name: 'example/shop', clusters: [{ name: 'staging' }] }],
  clusters: { staging: { context: 'staging' } },
};

const descendants = (node) => [node, ...(node.children ?? []).flatMap(descendants)];
const nodesIn = (page: string, type: string) =>
  descendants(fromMarkdown(read(page))).filter((node) => node.type === type);
const blocksIn = (page: string, language: string) =>
  nodesIn(page, 'code').flatMap(({ lang, value }) => (lang === language ? value : []));

/** As GitHub makes them. */
function anchorsIn(page: string): string[] {
  const textOf = (heading) =>
    descendants(heading)
      .map(({ value = '' }) => value)
      .join('');
  return nodesIn(page, 'heading').map((heading) =>
    textOf(heading)
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

test.each(Object.entries(referencePages()))('%s is what `npm run generate` writes', (path, text) => {
  expect(read(path)).toBe(text);
});

test('every page is linked from another', () => {
  const linked = pages.flatMap((page) =>
    nodesIn(page, 'link').map(({ url }) => join(dirname(page), url.split('#')[0])),
  );
  expect(pagesIn('docs').filter((page) => !linked.includes(page))).toEqual([]);
});

describe.each(pages)('%s', (page) => {
  test('has no broken link', () => {
    const isBroken = (url: string) => {
      const [file, anchor] = url.split('#');
      const target = file ? join(dirname(page), file) : page;
      return !existsSync(join(root, target)) || (anchor && !anchorsIn(target).includes(anchor));
    };
    const urls = nodesIn(page, 'link').map(({ url }) => url);
    expect(urls.filter((url) => !url.startsWith('https:') && isBroken(url))).toEqual([]);
  });

  test.for(blocksIn(page, 'yaml'))('has valid YAML in example %$', async (text) => {
    const example = load(text) as object;
    // An example may leave out what it is not about.
    if (Object.keys(example).every((key) => key in stacksFile.shape)) {
      const whole = 'stacks' in example ? text : `${text}\nstacks: []`;
      expect(await readStacks(folderCheckout((await folderWith({ 'lockstep.yaml': whole })).path))).toBeDefined();
    } else expect(operatorConfig.safeParse({ ...smallestService, ...example }).error).toBeUndefined();
  });

  const lines = blocksIn(page, 'sh').flatMap((text) => text.replaceAll('\\\n', '').split('\n'));
  test.for(lines.flatMap((line) => /(?:^|npx |\| )lockstep ([^#|>]*)/.exec(line)?.[1] ?? []))(
    'shows real flags in: lockstep %s',
    (line) => {
      const words = line.split(/\s+/);
      const command = words.reduce(
        (parent, word) => parent.commands.find((child) => child.name() === word) ?? parent,
        program,
      );
      expect(command.commands).toEqual([]);
      expect(command.options.map(({ long }) => long)).toEqual(
        expect.arrayContaining(words.filter((word) => word.startsWith('--'))),
      );
    },
  );
});
