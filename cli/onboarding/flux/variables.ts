import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { isEncrypted } from '../../../functions/manifests/sops/file.ts';
import { objectAt, textAt } from '../../../functions/model/json.ts';
import type { Lookups } from '../controllers/reader.ts';
import { pairs } from '../controllers/spec.ts';
import { type Declared, type Draft, sentences } from '../controllers/unit.ts';
import type { Settings } from '../proposal.ts';
import type { Repository } from '../repository.ts';
import { typedReference } from './common.ts';

export const postBuild = z.strictObject({
  substitute: pairs.default({}),
  substituteFrom: z.array(typedReference).default([]),
  substituteStrategy: z.string().optional(),
});

/** The Kustomization whose variables these are. */
interface User {
  namespace: string;
  path: string;
  settings: Settings;
  /** All that its objects are rendered from. */
  texts: string[];
}

/** A ConfigMap or a Secret, as a stack can have it: from its file, or as a copy of its values. */
interface Source {
  title: string;
  names: string[];
  file?: string;
  values?: Record<string, string>;
}

export async function variablesOf(
  spec: z.infer<typeof postBuild> | undefined,
  user: User,
  { repository, objects, previews }: Lookups,
): Promise<Partial<Draft>> {
  const { substitute = {}, substituteFrom = [], substituteStrategy } = spec ?? {};
  // Without any variable, Flux replaces nothing.
  if (Object.keys(substitute).length + substituteFrom.length === 0 && substituteStrategy !== 'Always') return {};
  const sources = substituteFrom.map(({ kind, name }) =>
    sourceOf(`the ${kind} ${name}`, objects.find({ kind, name, namespace: user.namespace }), repository),
  );
  const setAfter = (index: number) =>
    new Set([...sources.slice(index + 1).flatMap(({ names }) => names), ...Object.keys(substitute)]);
  const copies = sources.flatMap(({ values = {} }, index) =>
    Object.entries(values).filter(([name]) => !setAfter(index).has(name)),
  );
  const settings = {
    substitute: { ...Object.fromEntries(copies), ...substitute },
    substituteFrom: sources.flatMap(({ file }) => file ?? []),
  };
  const notes = sources
    .filter(({ values }) => values)
    .map(
      ({ title }) =>
        `substitute has a copy of ${title}, because no file holds exactly those values. Change the values here from now on.`,
    );
  const unsetAfter = (index: number, texts: string[]) => {
    const set = setAfter(index);
    return [...new Set(texts.flatMap((text) => text.match(/(?<=\$\{#?)[A-Za-z_]\w*/g) ?? []))].filter(
      (name) => !set.has(name),
    );
  };

  const missing = sources.filter(({ file, values }) => !file && !values);
  const last = missing.at(-1);
  if (last) {
    const titles = missing.map(({ title }) => title).join(' and ');
    const reason = `substituteFrom: init found no file from which a stack can read the values of ${titles}. Commit them, a Secret's as stringData that SOPS has encrypted, and list the file under substituteFrom.`;
    return { settings, notes, unknown: { variables: unsetAfter(sources.indexOf(last), user.texts), reason } };
  }

  // Flux leaves a blank for a variable that is not set, where Lockstep stops.
  const { errors } = await previews.render(user.path, { ...user.settings, ...settings });
  const blamed = await Promise.all(errors.map(async ({ file = '' }) => (await repository.textOf(file)) ?? ''));
  const blanks = unsetAfter(-1, errors.length > 0 ? [...blamed, ...user.texts.slice(0, 1)] : []);
  return {
    settings: {
      ...settings,
      substitute: { ...settings.substitute, ...Object.fromEntries(blanks.map((name) => [name, ''])) },
    },
    notes: [
      ...notes,
      ...sentences([
        blanks.length > 0,
        `Nothing sets ${blanks.join(', ')}, so substitute has an empty value for each, as Flux would use.`,
      ]),
    ],
  };
}

function sourceOf(title: string, declared: Declared | undefined, repository: Repository): Source {
  if (!declared) return { title, names: [] };
  const { object, placeOf } = declared;
  const { file } = placeOf();
  const [only, other] = repository.documentsIn(file);
  const isAlone = !other && textAt(only?.value, 'kind') === object.kind;
  if (object.kind === 'Secret') {
    const names = Object.keys(objectAt(object, 'stringData') ?? {});
    const isUsable = isAlone && !object.data && isEncrypted(Buffer.from(repository.texts.get(file) ?? ''));
    return isUsable ? { title, names, file } : { title, names: [] };
  }
  const values = pairs.safeParse(object.data ?? {}).data;
  const names = Object.keys(values ?? {});
  if (isAlone && (isDeepStrictEqual(objectAt(only?.value, 'data'), object.data) || objectAt(only?.value, 'sops')))
    return { title, names, file };
  return declared.decrypted ? { title, names: [] } : { title, names, values };
}
