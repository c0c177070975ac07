import { describeProblem, type Problem } from '../../../functions/model/errors.ts';
import { formatJson, textAt } from '../../../functions/model/json.ts';
import { idOf, type Manifest, nameOf } from '../../../functions/model/object.ts';
import { few } from '../../../functions/report/text.ts';
import { clusterSecretLabel, isReplaced, isUnit, mayHoldUnit } from './kinds.ts';
import type { Preview } from './previews.ts';
import type { Lookups } from './reader.ts';
import type { Start } from './starts.ts';
import { type Declared, type Draft, sentences, type Unit } from './unit.ts';

/** A unit's object, as its controller gets it. */
export interface Child extends Declared {
  /** Why it may have been misread. */
  doubts: string[];
}

/** What a stack or a root declares. Only a stack that may matter to other units is rendered. */
export interface Contents {
  inputs: string[];
  objects: Declared[];
  children: Child[];
  /** What the rendering has shown to be unresolved. */
  unresolved: string[];
  /** Whether `objects` are all that it declares. */
  isWhole: boolean;
}

type Files = Pick<Lookups, 'repository' | 'previews'>;

/** Stands in for a variable that is not in Git, to show where it lands. */
const unknownValue = 'lockstep-unknown-value';

export async function contentsOf(
  unit: Unit,
  draft: Draft,
  { repository, previews }: Files,
  helmReleases?: boolean,
): Promise<Contents> {
  const { path, settings, unknown } = draft;
  const inputs = path === undefined ? [] : await previews.inputsOf(path, settings);
  const texts = [...inputs.map((file) => repository.texts.get(file) ?? ''), formatJson(settings.helm?.values)];
  const mayHoldUnits = settings.helm?.chart === 'argocd-apps' || texts.some((text) => mayHoldUnit(text, helmReleases));
  const mayMatter =
    unit.kind === 'Kustomization' ||
    texts.some((text) => text.includes(clusterSecretLabel) || text.includes('AppProject'));
  if (path === undefined || !(mayHoldUnits || mayMatter))
    return { inputs, objects: [], children: [], unresolved: [], isWhole: false };

  const standIns = unknown && {
    ...Object.fromEntries(unknown.variables.map((name) => [name, unknownValue])),
    ...settings.substitute,
  };
  const preview = await previews.render(path, { ...settings, substitute: standIns ?? settings.substitute });
  const contents = gather(repository, preview, inputs, settings.namespace, helmReleases);
  const isAffected = ({ object }: Manifest) => formatJson(object).toLowerCase().includes(unknownValue);
  const doubtsAbout = (child: Child) =>
    sentences(
      [
        draft.unresolved.length > 0,
        `It is declared by ${unit.name}, which is unresolved. Check it once that is settled.`,
      ],
      [unknown && isAffected(child), `${unit.name} fills in its variables. ${unknown?.reason}`],
      [child.decrypted, `${unit.name} fills in encrypted values, which init left empty. Put them back, encrypted.`],
    );
  const kept = contents.objects.filter(({ object }) => !isReplaced(object, helmReleases));
  const [error] = preview.errors;
  const spared = unit.kind === 'Kustomization' ? kept.filter(isSpared) : [];
  return {
    ...contents,
    children: contents.children.map((child) => ({ ...child, doubts: [...child.doubts, ...doubtsAbout(child)] })),
    unresolved: sentences(
      [unknown && (error || kept.some(isAffected)), unknown?.reason ?? ''],
      [
        spared.length > 0,
        `Flux does not update ${few(spared, 3, ({ object }) => nameOf(idOf(object)))}, and a stack would. Use omit or ignore.`,
      ],
      [error && mayHoldUnits, error ? mayMissUnits(error) : ''],
    ),
  };
}

export async function contentsOfStart(
  { path, files, isBuilt }: Start,
  { repository, previews }: Files,
  helmReleases?: boolean,
): Promise<Contents> {
  const beside = isBuilt
    ? []
    : (repository.folders.get(path)?.files ?? []).flatMap((file) => repository.manifestsIn(file));
  const manifests = beside.filter(
    ({ object, placeOf }) => !isUnit(object, helmReleases) || files.includes(placeOf().file),
  );
  const preview = isBuilt
    ? await previews.render(path)
    : { manifests, errors: files.flatMap((file) => repository.errorsIn(file)) };
  const contents = gather(
    repository,
    preview,
    isBuilt ? await previews.inputsOf(path, {}) : files,
    undefined,
    helmReleases,
  );
  const isDoubted = contents.children.some(({ doubts }) => doubts.length > 0);
  return { ...contents, unresolved: isDoubted ? [] : preview.errors.slice(0, 1).map(mayMissUnits) };
}

function isSpared({ object }: Manifest): boolean {
  const directives = ['annotations', 'labels'].flatMap((map) =>
    ['ssa', 'reconcile'].map((name) => textAt(object, 'metadata', map, `kustomize.toolkit.fluxcd.io/${name}`) ?? ''),
  );
  return directives.some((value) => /^(ifnotpresent|ignore|disabled)$/i.test(value));
}

function mayMissUnits(error: Problem): string {
  return `It did not render, so init may have missed Applications or Kustomizations in it. ${describeProblem(error)}`;
}

/** Where nothing rendered, the units are read as they are written, and doubted. */
function gather(
  repository: Files['repository'],
  { manifests, errors }: Preview,
  inputs: string[],
  namespace?: string,
  helmReleases?: boolean,
): Contents {
  const declared = ({ object, ...rest }: Manifest): Declared => {
    const metadata = { ...object.metadata, namespace: object.metadata.namespace || namespace };
    return { ...rest, object: { ...object, metadata }, inputs };
  };
  const [error] = manifests.length === 0 ? errors : [];
  const holders = error ? inputs.filter((file) => mayHoldUnit(repository.texts.get(file), helmReleases)) : [];
  const written = holders
    .flatMap((file) => repository.manifestsIn(file))
    .filter(({ object }) => isWholeUnit(object.spec));
  const doubts = error
    ? [`It was read without patches or variables, since its folder did not render. ${describeProblem(error)}`]
    : [];
  const objects = [...manifests, ...written].map(declared);
  const children = objects.filter(({ object }) => isUnit(object, helmReleases)).map((each) => ({ ...each, doubts }));
  return { inputs, objects, children, unresolved: [], isWhole: errors.length === 0 };
}

/** A patch of a unit has none of these keys. */
function isWholeUnit(spec: unknown): boolean {
  return Object.keys(spec ?? {}).some((key) => ['sourceRef', 'destination', 'generators', 'interval'].includes(key));
}
