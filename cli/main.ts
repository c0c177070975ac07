#!/usr/bin/env node
import manifest from '../package.json' with { type: 'json' };

// Scripts ask for the version before anything else, so it does not wait for the commands to be set up.
if (process.argv.length === 3 && process.argv[2] === '--version') process.stdout.write(`${manifest.version}\n`);
else await (await import('./program.ts')).main();
