import * as z from 'zod';
import type { Place } from '../../model/errors.ts';
import { InputError } from '../../model/errors.ts';
import { checkSettings, readSettings } from '../yaml-file.ts';

const dependency = z.object({
  name: z.string(),
  version: z.string().default('*'),
  repository: z.string().default(''),
  alias: z.string().optional(),
});
export type Dependency = z.infer<typeof dependency> & { place: Place };

const listing = z.object({ dependencies: z.array(dependency).default([]) });
const description = listing.extend({ name: z.string(), version: z.string() });

export interface Metadata {
  name: string;
  version: string;
  dependencies: Dependency[];
  locked: Dependency[];
}

/** A file of a chart, and the name by which people know it. */
type Reader = (name: string) => Promise<{ bytes: Uint8Array; file: string } | undefined>;

/** Undefined if there is no Chart.yaml. */
export async function readMetadata(open: Reader): Promise<Metadata | undefined> {
  async function read<Data extends z.infer<typeof listing>>(name: string, schema: z.ZodType<Data>) {
    const found = await open(name);
    if (!found) return undefined;
    const document = readSettings(found.bytes, found.file);
    const checked = checkSettings(document, schema);
    if ('problems' in checked) throw new InputError(checked.problems);
    const placed = checked.data.dependencies.map((each, at) => ({
      ...each,
      place: document.placeOf(['dependencies', at]),
    }));
    return { ...checked.data, dependencies: placed };
  }
  const chart = await read('Chart.yaml', description);
  if (!chart) return undefined;
  // A chart of apiVersion v1 keeps these in files of other names.
  const { dependencies } = (await read('requirements.yaml', listing)) ?? chart;
  const lock = (await read('Chart.lock', listing)) ?? (await read('requirements.lock', listing));
  return { name: chart.name, version: chart.version, dependencies, locked: lock?.dependencies ?? [] };
}
