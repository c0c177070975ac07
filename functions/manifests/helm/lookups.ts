import type { Stack } from '../../config/stacks.ts';
import type { Problem } from '../../model/errors.ts';
import { InputError } from '../../model/errors.ts';
import { matchesWildcard } from '../../model/field-pattern.ts';
import { leaves, valueAt } from '../../model/json.ts';
import type { KubeObject, Manifest } from '../../model/object.ts';
import { idOf, nameOf, typeOf } from '../../model/object.ts';
import type { LookupRequest, Rendering, Tools } from '../rendering.ts';
import { placeOfHelm } from '../stack-helm.ts';
import type { Lookup, View } from './answers.ts';
import { Answers } from './answers.ts';
import { neverRuns } from './hooks.ts';
import { asSent, fullNameOf, ignoredIn, quoted } from './random.ts';
import { differingValues, differsInKeys, standInFor, withoutValues } from './stand-ins.ts';

type Render = (answers?: Answers) => Promise<Rendering>;

const shortestSecret = 6;
const words = { first: 'stand-in', second: 'another-stand-in' };

/**
 * Renders a stack whose charts may call `lookup`. Listed objects get true answers, and other lookups find nothing. Then
 * it renders again with stand-ins, to learn which fields a Secret shapes, and whether an unlisted object would matter.
 */
export async function withLookups(render: Render, stack: Stack, tools: Tools): Promise<Rendering> {
  if (!tools.lookups) return render();
  const { find, trusted } = tools.lookups;
  const isIn = (patterns: string[], object: KubeObject) =>
    patterns.some((each) => matchesWildcard(each, nameOf(idOf(object))));
  const isListed = (object: KubeObject) => isIn(stack.helm?.lookup ?? [], object);
  const isTrusted = (object: KubeObject) => isListed(object) && isIn(trusted, object);
  const view: View = (object) =>
    isTrusted(object) ? object : isListed(object) ? standInFor(object, words.first) : undefined;
  const answers = new Answers(find, view);
  const unlisted = () => answers.lookups.filter(({ objects }) => objects?.some((object) => !isListed(object)));

  const rendering = await render(answers).catch((error) => {
    if (!(error instanceof InputError) || unlisted().length === 0) throw error;
    throw new InputError([...error.problems, listThem(stack, unlisted(), 'may be why it fails')]);
  });
  if (answers.lookups.length === 0) return rendering;
  const unreadable = answers.lookups.filter(({ objects }) => !objects);
  const denied = unreadable.filter(({ request }) =>
    stack.helm?.lookup?.some((each) => matchesWildcard(each, patternOf(request))),
  );
  if (denied.length > 0) throw new InputError({ message: mayNotRead(denied), ...placeOfHelm(stack, ['lookup']) });

  const resources = (await tools.target?.())?.resources ?? [];
  const nameIn = (object: KubeObject) => fullNameOf(object, stack, resources);
  const byName = ({ manifests }: Rendering) =>
    new Map(manifests.flatMap(formsOf).map(({ object, form }) => [nameIn(object) + form, object]));
  /** Undefined if the chart fails on what it is shown. */
  const renderAs = (other: View) =>
    render(answers.seenAs(other)).then(byName, (error) => {
      if (!(error instanceof InputError)) throw error;
      return undefined;
    });
  const written = byName(rendering);
  const found = answers.lookups.flatMap(({ objects = [] }) => objects);

  const showing = (shown: Lookup[]) =>
    renderAs(
      (object, lookup) =>
        view(object, lookup) ??
        (shown.includes(lookup) ? standInFor(object, words.first, written.get(nameIn(object))) : undefined),
    );
  const matters = (probe: Objects | undefined, shown: Lookup[]) =>
    probe
      ? changesWhatIsWritten(written, probe, stack)
      : !shown.every(({ request }) => hasIgnoreRule(stack, patternOf(request)));
  const suspects = unlisted();
  const probe = suspects.length > 0 ? await showing(suspects) : written;
  if (suspects.length > 0 && matters(probe, suspects)) {
    const culprits = [];
    for (const each of suspects.length > 1 ? suspects : [])
      if (matters(await showing([each]), [each])) culprits.push(each);
    const problem = listThem(stack, culprits.length > 0 ? culprits : suspects, 'changes what is written');
    throw new InputError([problem, ...rendering.errors]);
  }

  // An ignored field keeps what Helm once made from a Secret, so it is masked too.
  const twins = probe && suspects.some(({ request }) => request.kind === 'Secret') ? [probe] : [];
  const isHidden = (object: KubeObject) => isListed(object) && (typeOf(object) === 'Secret' || !isTrusted(object));
  if (found.some(isHidden)) {
    const disguise = (object: KubeObject) => (isTrusted(object) ? withoutValues : standInFor)(object, words.second);
    const twin = await renderAs((object, lookup) => (isHidden(object) ? disguise(object) : view(object, lookup)));
    refuseSecretNames(written, twin, found.filter(isHidden), stack);
    twins.push(
      twin ?? (await renderAs((object, lookup) => (isHidden(object) ? undefined : view(object, lookup)))) ?? new Map(),
    );
  }
  for (const { manifest, object, form } of rendering.manifests.flatMap(formsOf)) {
    const shaped = twins.flatMap((twin) =>
      differingValues(object, twin.get(nameIn(object) + form) ?? identityOnly(object)),
    );
    const present = shaped.filter((path) => valueAt(object, ...path) !== undefined);
    if (present.length > 0) manifest.decrypted = [...(manifest.decrypted ?? []), ...present];
  }

  const awaited = found.filter((object) => isListed(object) && !isTrusted(object));
  const warnings = [
    ...(unreadable.length > 0 ? [`${mayNotRead(unreadable)} Those lookups find nothing.`] : []),
    ...(awaited.length > 0 ? [notYetListed] : []),
  ];
  return { ...rendering, warnings: [...rendering.warnings, ...warnings] };
}

type Objects = Map<string, KubeObject>;

const notYetListed =
  'The base branch does not list all of helm.lookup, so this plan gave the chart stand-ins. The fields that they shape are masked, and may not change at all. The apply gives true answers.';

/** `form` tells a hook from the others of its name. */
function formsOf(manifest: Manifest): { manifest: Manifest; object: KubeObject; form: string }[] {
  const others = (manifest.otherForms ?? []).map((each, index) => ({
    manifest: each,
    object: each.object,
    form: ` ${index}`,
  }));
  return neverRuns(manifest.object) ? [] : [{ manifest, object: manifest.object, form: '' }, ...others];
}

function identityOnly({ apiVersion, kind, metadata: { name, namespace } }: KubeObject): KubeObject {
  return { apiVersion, kind, metadata: { name, namespace } };
}

function changesWhatIsWritten(written: Objects, probe: Objects, stack: Stack): boolean {
  if ([...probe.keys()].some((name) => !written.has(name))) return true;
  return [...written].some(([name, object]) => {
    const twin = probe.get(name);
    // Some charts render a generated Secret only while it is missing.
    if (!twin) return !hasIgnoreRule(stack, name);
    const [a, b] = [asSent(object), asSent(twin)];
    const isIgnored = ignoredIn([a, b], name.replace(/ \d+$/, ''), stack);
    return differingValues(a, b).some((path) => !isIgnored(path));
  });
}

function hasIgnoreRule({ ignore }: Stack, name: string): boolean {
  return ignore.some(({ objects }) => matchesWildcard(objects, name));
}

/** A plan shows every name and every key, so none may be made from a secret value. */
function refuseSecretNames(written: Objects, twin: Objects | undefined, secrets: KubeObject[], stack: Stack): void {
  const values = secrets
    .flatMap((secret) => leaves(secret.data))
    .map(({ value }) => Buffer.from(String(value), 'base64').toString())
    .filter((value) => value.length >= shortestSecret);
  const namesIn = (objects: Objects) =>
    [...objects].flatMap(([name, object]) => [name, ...leaves(object).flatMap(({ path }) => path)]);
  const harmless = new Set(twin ? namesIn(twin) : []);
  const isQuoted = namesIn(written).some(
    (name) => !harmless.has(name) && values.some((value) => String(name).includes(value)),
  );
  if (!isQuoted && !(twin && differsInKeys(Object.fromEntries(written), Object.fromEntries(twin)))) return;
  const message =
    "The chart makes a name or a key from what a lookup finds in a Secret, and those cannot be masked. Set it in the chart's values.";
  throw new InputError({ message, ...placeOfHelm(stack, ['lookup']) });
}

function listThem(stack: Stack, lookups: Lookup[], consequence: string): Problem {
  const patterns = lookups.map(({ request, objects: [first] = [] }) =>
    request.name && first ? nameOf(idOf(first)) : patternOf(request),
  );
  const line = `lookup: [${[...new Set([...(stack.helm?.lookup ?? []), ...patterns])].map(quoted).join(', ')}]`;
  const message =
    `The chart calls lookup for ${[...new Set(patterns)].join(', ')}, which exists in the cluster, and that ${consequence}. ` +
    `To let the chart read it, add this under helm in the stack's entry: ${line}`;
  return { message, ...placeOfHelm(stack, ['lookup']) };
}

function patternOf({ kind, namespace, name }: LookupRequest): string {
  return [kind, namespace, name || '*'].filter(Boolean).join('/');
}

// A lookup's name could be made from a secret value, so only kinds are named.
function mayNotRead(lookups: Lookup[]): string {
  const kinds = [...new Set(lookups.map(({ request }) => request.kind))].join(', ');
  return `The chart calls lookup for ${kinds} where RBAC or the operator's list of namespaces keeps Lockstep from reading.`;
}
