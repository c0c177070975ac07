// Bundles the CLI, the Lambda functions and the construct into dist/, so that each starts quickly and needs no packages.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';
import { licences } from './licences.js';
import { withSharedShapes } from './shared-shapes.js';

// What one build has cached about a repository is not trusted by another.
const buildId = createHash('sha256').update(readFileSync('package-lock.json'));
for (const file of readdirSync('functions', { recursive: true }).sort())
  if (file.endsWith('.ts')) buildId.update(file).update(readFileSync(`functions/${file}`));

const bundle = {
  // wasmoon finds its WebAssembly beside __filename, which an ES module lacks.
  define: { LOCKSTEP_BUILD: JSON.stringify(buildId.digest('hex')), __filename: 'import.meta.filename' },
  bundle: true,
  platform: 'node',
  format: 'esm',
  target: 'node20.19',
  mainFields: ['module', 'main'],
  splitting: true,
  // Some libraries are CommonJS, and require Node's own modules.
  banner: {
    js: "import { createRequire as makeRequire } from 'node:module'; const require = makeRequire(import.meta.url);",
  },
  plugins: [licences],
  logLevel: 'warning',
};

const lambda = (name) => ({
  ...bundle,
  entryPoints: { index: `functions/handlers/${name}.ts` },
  outdir: `dist/functions/${name}`,
  outExtension: { '.js': '.mjs' },
  target: 'node24',
});

async function buildCli() {
  // Node reads less before a command starts. Names stay, for stack traces and profiles.
  const options = { entryPoints: ['cli/main.ts'], outdir: 'dist/cli', minifyWhitespace: true, minifySyntax: true };
  const { metafile } = await build({ ...bundle, ...options, metafile: true });
  for (const file of Object.keys(metafile.outputs)) writeFileSync(file, withSharedShapes(readFileSync(file, 'utf8')));
}

// A chunk is named for its content, so an old one would stay, and be deployed.
rmSync('dist', { recursive: true, force: true });

await Promise.all([
  buildCli(),
  ...['webhook', 'plan', 'apply', 'render', 'sweep'].map((name) => build(lambda(name))),
  build({
    ...bundle,
    entryPoints: ['infra/index.ts'],
    outdir: 'dist',
    external: ['aws-cdk-lib', 'constructs', '@aws-cdk/*'],
  }),
]);

for (const folder of ['cli', 'functions/plan', 'functions/apply'])
  copyFileSync('node_modules/wasmoon/dist/glue.wasm', `dist/${folder}/glue.wasm`);

// Only the files that users import, so that their types need nothing but the CDK.
const publicFiles = ['infra/index.ts', 'infra/lockstep.ts', 'infra/props.ts'];
const typesOnly = ['--ignoreConfig', '--declaration', '--emitDeclarationOnly', '--noCheck', '--noResolve'];
execFileSync(process.execPath, ['node_modules/typescript/bin/tsc', ...typesOnly, '--outDir', 'dist', ...publicFiles], {
  stdio: 'inherit',
});
