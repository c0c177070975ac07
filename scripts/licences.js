import { readFileSync } from 'node:fs';

const isCopyleft = (licence) => licence.split(' OR ').every((choice) => choice.includes('GPL'));

/** An esbuild plugin that fails a bundle with code under a GPL. The tests use such a package, and nothing shipped may. */
export const refuseCopyleft = {
  name: 'refuse-copyleft',
  setup({ initialOptions, onEnd }) {
    initialOptions.metafile = true;
    onEnd(({ metafile }) => {
      const folderOf = (path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? [];
      const folders = new Set(Object.keys(metafile?.inputs ?? {}).flatMap(folderOf));
      const errors = [...folders]
        .map((folder) => JSON.parse(readFileSync(`${folder}/package.json`, 'utf8')))
        .filter(({ license }) => isCopyleft(JSON.stringify(license ?? '')))
        .map(({ name, license }) => ({ text: `${name} is under ${license}, so only tests may import it.` }));
      return { errors };
    });
  },
};
