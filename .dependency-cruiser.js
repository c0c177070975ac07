// Imports point down this list, and the folders of one row never import each other.
const layers = [
  ['handlers'],
  ['wiring'],
  ['controller'],
  ['stacks'],
  ['engine', 'report'],
  ['manifests', 'store', 'git'],
  ['kubernetes', 'scripting'],
  ['ports'],
  ['config'],
  ['model'],
];

const within = (folders) => `^functions/(${folders.join('|')})/`;
const rule = (name, from, to) => ({ name, severity: 'error', from, to });

export default {
  forbidden: [
    rule('no-cycles', {}, { circular: true }),
    ...layers.flatMap((row, index) =>
      row.map((folder) =>
        rule(
          'imports-point-down',
          { path: within([folder]) },
          { path: within(layers.slice(0, index + 1).flat()), pathNot: within([folder]) },
        ),
      ),
    ),
    rule('only-wiring-knows-adapters', { path: within(layers.slice(2).flat()) }, { path: within(['adapters']) }),
    rule('adapters-make-no-decisions', { path: within(['adapters']) }, { path: within(layers.slice(0, 5).flat()) }),
    rule('aws-sdk-in-its-adapters', { pathNot: within(['adapters/aws']) }, { path: '@aws-sdk/|@smithy/' }),
    rule('octokit-in-its-adapters', { pathNot: within(['adapters/github']) }, { path: '@octokit/' }),
    rule('functions-stand-alone', { path: '^functions/' }, { path: '^(cli|infra|test)/|aws-cdk-lib' }),
    rule('cli-needs-no-cdk', { path: '^cli/' }, { path: '^(functions/handlers|infra|test)/|aws-cdk-lib' }),
    rule(
      'infra-imports-only-config',
      { path: '^infra/' },
      { path: '^(functions|cli|test)/', pathNot: within(['config']) },
    ),
  ],
  options: { parser: 'swc', tsPreCompilationDeps: true, doNotFollow: { path: 'node_modules' } },
};
