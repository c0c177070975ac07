import { readdirSync, readFileSync, writeFileSync } from 'node:fs';

const isCopyleft = (licence) => licence.split(' OR ').every((choice) => choice.includes('GPL'));

/**
 * An esbuild plugin that puts the licences of the bundled packages beside the bundle, as most of them require. It fails a
 * bundle with code under a GPL. The tests use such a package, and nothing shipped may.
 */
export const licences = {
  name: 'licences',
  setup({ initialOptions, onEnd }) {
    initialOptions.metafile = true;
    onEnd(({ metafile }) => {
      const packages = packagesIn(metafile);
      const errors = packages
        .filter(({ license }) => isCopyleft(JSON.stringify(license ?? '')))
        .map(({ name, license }) => ({ text: `${name} is under ${license}, so only tests may import it.` }));
      if (packages.length > 0 && errors.length === 0)
        writeFileSync(`${initialOptions.outdir}/THIRD-PARTY-LICENSES.txt`, packages.map(noticeOf).join('\n\n'));
      return { errors };
    });
  },
};

function packagesIn(metafile) {
  const folderOf = (path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? [];
  const folders = [...new Set(Object.keys(metafile?.inputs ?? {}).flatMap(folderOf))].sort();
  return folders.map((folder) => ({ ...JSON.parse(readFileSync(`${folder}/package.json`, 'utf8')), folder }));
}

function noticeOf({ name, version, license, folder }) {
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  const texts = files.map((file) => readFileSync(`${folder}/${file}`, 'utf8').trim());
  return [`==== ${name} ${version} (${license}) ====`, ...texts].join('\n\n');
}
