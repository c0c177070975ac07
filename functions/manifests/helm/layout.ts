import type { Place } from '../../model/errors.ts';
import { InputError } from '../../model/errors.ts';
import { limits } from '../limits.ts';
import type { Chart } from './chart.ts';

export interface ChartFile {
  /** Its key in the layout's `files`. */
  path: string;
  text(): string;
  /** The file itself if it is in the repository, or else what brings its chart in. */
  place: Place;
  isInRepository: boolean;
}

/** A chart as the renderer gets it. */
export interface Layout {
  files: Map<string, Uint8Array>;
  /** By the name that Helm gives each, in which a subchart goes by its alias. */
  named: Map<string, ChartFile>;
  warnings: string[];
}

export const chartFolder = 'chart';

export function layOut(top: Chart): Layout {
  const layout: Layout = { files: new Map(), named: new Map(), warnings: [] };

  function add({ metadata, files, sources, place, subcharts }: Chart, folder: string, names: string[]): void {
    // Aliases within aliases multiply.
    if (layout.named.size + names.length * files.size > limits.filesInStack) {
      const message = `With its subcharts under all their aliases, the chart has more than ${limits.filesInStack} files. Split it.`;
      throw new InputError({ message, ...top.place });
    }
    for (const [path, bytes] of files) {
      const source = sources.get(path);
      const text = () => new TextDecoder().decode(bytes);
      if (path === 'values.schema.json' && refersOutside(text())) {
        layout.warnings.push(
          `The values of the chart ${metadata.name} are not checked against its values.schema.json, because that refers to other documents.`,
        );
        continue;
      }
      layout.files.set(`${folder}/${path}`, bytes);
      const file = {
        path: `${folder}/${path}`,
        text,
        place: source ? { file: source } : place,
        isInRepository: source !== undefined,
      };
      for (const name of names) layout.named.set(`${name}/${path}`, file);
    }
    for (const [index, subchart] of subcharts.entries()) {
      const { name } = subchart.metadata;
      const aliases = new Set([
        name,
        ...metadata.dependencies.flatMap((each) => (each.name === name && each.alias) || []),
      ]);
      add(
        subchart,
        `${folder}/charts/${index}`,
        names.flatMap((parent) => [...aliases].map((alias) => `${parent}/charts/${alias}`)),
      );
    }
  }

  add(top, chartFolder, [top.metadata.name]);
  return layout;
}

const builtInDraft = /^https?:\/\/json-schema\.org\/(draft-0[467]\/|draft\/(2019-09|2020-12)\/)?schema#?$/;

/** Helm would fetch what a schema refers to, from any address or file. */
function refersOutside(schema: string): boolean {
  let found = false;
  try {
    JSON.parse(schema, (key, value) => {
      if (typeof value !== 'string') return value;
      if (['$ref', '$dynamicRef', '$recursiveRef'].includes(key)) found ||= !value.startsWith('#');
      if (key === '$schema') found ||= !builtInDraft.test(value);
      return value;
    });
    return found;
  } catch (error) {
    // Helm refuses what is not JSON, but it may read what is nested too deeply for us.
    return !(error instanceof SyntaxError);
  }
}
