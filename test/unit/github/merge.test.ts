import fc from 'fast-check';
import { expect } from 'vitest';
import { GitReader } from '../../../functions/git/reader.ts';
import { test } from './fixtures.ts';
import { git } from './git.ts';

/** Commits exactly these files. A file is its text, or its text and mode. */
function commit(hosted, parent, files) {
  const entries = Object.entries(files).map(([path, file]) => {
    const { text, mode = '100644' } = typeof file === 'string' ? { text: file } : file;
    return `M ${mode} inline ${path}\ndata ${Buffer.byteLength(text)}\n${text}\n`;
  });
  const header = 'commit refs/made\nmark :1\ncommitter writer <writer@example.com> 1000000000 +0000\ndata 0\n';
  const script = `${header}${parent ? `from ${parent}\n` : ''}deleteall\n${entries.join('')}\nget-mark :1\n`;
  return git(hosted, ['fast-import', '--quiet', '--force'], script);
}

/** Our merge, and the tree of git's, which is undefined on a conflict. */
async function mergeBothWays(hosted, repo, ancestorFiles, baseFiles, headFiles) {
  const ancestor = commit(hosted, undefined, ancestorFiles);
  const [base, head] = [commit(hosted, ancestor, baseFiles), commit(hosted, ancestor, headFiles)];
  const ours = await new GitReader(repo).merge({ base, head });
  try {
    return {
      ours,
      gits: git(hosted, ['-c', 'merge.directoryRenames=false', 'merge-tree', '--write-tree', base, head]),
    };
  } catch (error) {
    if (error.status !== 1) throw error;
    return { ours };
  }
}

const web = (name = 'web', replicas = 1, image = 'web:1') =>
  `name: ${name}\nkind: Deployment\nreplicas: ${replicas}\ncontainers:\nimage: ${image}\n`;
const [plain, scaled, upgraded] = [web(), web('web', 2), web('web', 1, 'wéb:2')];
const crlf = (text) => text.trim().replaceAll('\n', '\r\n');

test.for([
  ['edits of different lines', { a: plain }, { a: scaled }, { a: upgraded }],
  ['CRLF with no last line end', { a: crlf(plain) }, { a: crlf(scaled) }, { a: crlf(upgraded) }],
  ['an edit that both made, and one more', { a: plain }, { a: scaled }, { a: web('web', 2, 'web:2') }],
  ['a move in the base and an edit in the head', { a: plain }, { 'x/b': plain }, { a: scaled }],
  ['an edit in the base and a move in the head', { a: plain }, { a: scaled }, { 'x/b': plain }],
  ['an edit in the base, and a move and an edit in the head', { a: plain }, { a: upgraded }, { b: scaled, c: 'x' }],
  ['a move and an edit in the base, and an edit in the head', { a: plain }, { 'x/a': scaled }, { a: upgraded }],
  ['an edit, and a move beside a less similar file', { a: plain }, { a: upgraded }, { b: web('api', 2), c: scaled }],
  ['an edit, and a move that keeps the name', { a: plain }, { a: upgraded }, { 'x/a': web('api'), b: `${plain}#` }],
  ['the same move in both', { a: plain }, { b: plain }, { b: plain, c: '1' }],
  ['a new mode and an edit', { a: plain }, { a: { text: plain, mode: '100755' } }, { a: scaled }],
  ['a file that becomes a folder', { a: plain }, { 'a/b': 'new' }, { a: plain, c: '1' }],
  [
    'a folder that each side half empties',
    { 'x/a': '1', 'x/b': '2', c: '3' },
    { 'x/a': '1', c: '3' },
    { 'x/b': '2', c: '3' },
  ],
])('%s merge as in git', async ([, ...sides], { hosted, repo }) => {
  const { ours, gits } = await mergeBothWays(hosted, repo, ...sides);
  expect(ours.merged.idOf('')).toBe(gits);
});

test.for([
  ['edits of one line', { a: plain }, { a: scaled }, { a: web('web', 3) }],
  ['a delete and an edit', { a: plain }, {}, { a: scaled }],
  ['two different new files', {}, { a: plain }, { a: scaled }],
  ['a file and a folder', {}, { a: plain }, { 'a/b/c': scaled }],
  ['a move and a delete', { a: plain }, { b: plain }, {}],
  ['an edit, and a move that rewrites the file', { a: plain }, { a: scaled }, { b: plain.toUpperCase() }],
  ['two different moves', { a: plain }, { b: plain }, { c: plain }],
  ['a link and an edit', { a: plain }, { a: { text: plain, mode: '120000' } }, { a: scaled }],
  ['edits of a binary file', { a: `\0${plain}` }, { a: `\0${scaled}` }, { a: `\0${upgraded}` }],
])('%s conflict, as in git', async ([, ...sides], { hosted, repo }) => {
  expect(await mergeBothWays(hosted, repo, ...sides)).toEqual({ ours: { conflicts: ['a'] } });
});

test("a fork's pull request that was branched before other merges changes only its own", async ({ hosted, repo }) => {
  await hosted.push({ 'shop/web.yaml': plain, 'blog/web.yaml': web('blog') });
  const { head } = await hosted.openPullRequest({ 'shop/web.yaml': scaled }, { fork: true });
  const base = await hosted.push({ 'shop/web.yaml': upgraded, 'blog/web.yaml': web('blog', 5) });
  const source = new GitReader(repo);
  const { merged } = await source.merge({ base, head });
  expect(merged.idOf('blog')).toBe((await source.at(base)).idOf('blog'));
  expect(Buffer.from(await merged.read('shop/web.yaml')).toString()).toBe(web('web', 2, 'wéb:2'));
});

test('unrelated histories are refused', async ({ hosted, repo }) => {
  const head = commit(hosted, undefined, { a: plain });
  await expect(new GitReader(repo).merge({ base: hosted.tip(), head })).rejects.toThrow('shares no history');
});

test("random changes on both sides never merge to anything but git's result", async ({ hosted, repo }) => {
  const paths = ['a', 'x/b', 'x/c'];
  const line = fc.nat(11).map((n) => `line ${n}\n`);
  const file = fc.array(line, { minLength: 8, maxLength: 20, size: 'max' }).map((lines) => ({ text: lines.join('') }));
  const path = fc.constantFrom(...paths);
  const change = fc.oneof(
    {
      weight: 8,
      arbitrary: fc.record({ path, at: fc.nat(20), drop: fc.nat(2), add: fc.array(line, { maxLength: 2 }) }),
    },
    fc.record({ path, moveTo: fc.constantFrom('moved', 'y/moved') }),
    fc.record({ path, mode: fc.constant('100755') }),
    fc.record({ path }),
  );
  const changes = fc.array(change, { minLength: 1, maxLength: 4 });

  function changed(ancestor, list) {
    const files = { ...ancestor };
    for (const { path, at, drop, add, moveTo, mode } of list) {
      const file = files[path];
      if (!file) continue;
      delete files[path];
      if (moveTo) files[moveTo] = file;
      if (mode) files[path] = { ...file, mode };
      if (add)
        files[path] = {
          ...file,
          text: file.text
            .split(/^/m)
            .toSpliced(at, drop, ...add)
            .join(''),
        };
    }
    return files;
  }

  const outcomes = { agreed: 0, cautious: 0 };
  const ancestors = fc.record(Object.fromEntries(paths.map((path) => [path, file])));
  const property = fc.asyncProperty(ancestors, changes, changes, async (ancestor, inBase, inHead) => {
    const sides = [ancestor, changed(ancestor, inBase), changed(ancestor, inHead)];
    const { ours, gits } = await mergeBothWays(hosted, repo, ...sides);
    // Git also sees a conflict in a file that one side deleted and the other edited and moved. It then has no result.
    if (gits === undefined) return;
    if (ours.merged) expect(ours.merged.idOf('')).toBe(gits);
    outcomes[ours.merged ? 'agreed' : 'cautious']++;
  });
  await fc.assert(property, { seed: 1, numRuns: 60 });
  expect(outcomes.agreed).toBeGreaterThan(4 * outcomes.cautious);
});
