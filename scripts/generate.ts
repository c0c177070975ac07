// Writes the reference pages, and lockstep.schema.json, which editors use to check and complete lockstep.yaml.
import { writeFileSync } from 'node:fs';
import { referencePages } from './reference/index.ts';
import { stacksSchema } from './reference/keys.ts';

const files = { ...referencePages(), 'lockstep.schema.json': JSON.stringify(stacksSchema, null, 2) };
for (const [path, text] of Object.entries(files)) writeFileSync(new URL(`../${path}`, import.meta.url), text);
