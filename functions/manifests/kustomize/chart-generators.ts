import { type Path, textAt } from '../../model/json.ts';
import type { Survey } from '../survey.ts';
import { pathFrom } from '../tree.ts';
import type { Document } from '../yaml/documents.ts';
import { findField } from './references.ts';

/** A file under `generators` that holds only charts. Each says what an item of `helmCharts` says. */
export interface ChartGenerator {
  /** Where the kustomization lists it. */
  at: Path;
  charts: Document[];
}

export async function findChartGenerators(
  survey: Survey,
  { value }: Document,
  folder: string,
  read: (file: string) => Promise<Document[]>,
): Promise<ChartGenerator[]> {
  const isChart = ({ value }: Document) =>
    textAt(value, 'apiVersion') === 'builtin' && textAt(value, 'kind') === 'HelmChartInflationGenerator';
  const generators = findField(value, 'generators.*').map(async ({ at, value: written }) => {
    const path = typeof written === 'string' && !written.includes('\n') ? pathFrom(folder, written) : undefined;
    const found = path === undefined ? undefined : await survey.follow(path);
    const charts = found?.type === 'file' ? await read(found.path) : [];
    return charts.length > 0 && charts.every(isChart) ? { at, charts } : [];
  });
  return (await Promise.all(generators)).flat();
}
