import pMap, { pMapSkip } from 'p-map';
import type { Stack } from '../../config/stacks.ts';
import { annotationOf } from '../../model/annotations.ts';
import type { Problem } from '../../model/errors.ts';
import { InputError } from '../../model/errors.ts';
import { matchesWildcard } from '../../model/field-pattern.ts';
import type { KubeObject } from '../../model/object.ts';
import { idOf, nameOf, typeOf } from '../../model/object.ts';
import type { LookupRequest, Rendering, Tools } from '../rendering.ts';
import { placeOfKey } from '../stack-places.ts';
import type { Lookup, View } from './answers.ts';
import { Answers } from './answers.ts';
import { afterApply, settleGeneratedFields } from './first-install.ts';
import { keepingOwnObjects } from './own-objects.ts';
import { checkRandomFields, fullNameOf, quoted } from './random.ts';
import { renderTwins, secretFinder, shapedFields } from './secret-values.ts';
import { standInFor } from './stand-ins.ts';
import { type Render, Trials } from './trials.ts';
import { probeUnlisted } from './unlisted.ts';

/**
 * Renders a stack whose charts may call `lookup`. Listed objects get true answers, and other lookups find nothing. Then
 * it renders again with stand-ins, to learn which fields a Secret shapes, and whether an unlisted object would matter.
 */
export async function withLookups(render: Render, stack: Stack, tools: Tools): Promise<Rendering> {
  if (!tools.lookups) return checkRandomFields(await render(), stack, tools);
  const { find, isApplied, trusted } = tools.lookups;
  const isIn = (patterns: string[], object: KubeObject) =>
    patterns.some((each) => matchesWildcard(each, nameOf(idOf(object))));
  const isListed = (object: KubeObject) => isIn(stack.helm?.lookup ?? [], object);
  const isTrusted = (object: KubeObject) => isListed(object) && isIn(trusted, object);
  const isHidden = (object: KubeObject) => isListed(object) && (typeOf(object) === 'Secret' || !isTrusted(object));
  const listedOnly: View = (object) =>
    isTrusted(object) ? object : isListed(object) ? standInFor(object, { variant: 'first' }) : undefined;
  const answers = new Answers(find, listedOnly);
  const unlisted = () => answers.lookups.filter(({ objects }) => objects?.some((object) => !isListed(object)));

  const first = await render(answers).catch((error) => {
    if (!(error instanceof InputError) || unlisted().length === 0) throw error;
    throw new InputError([...error.problems, listThem(stack, unlisted(), 'may be why it fails')]);
  });
  if (answers.lookups.length === 0) return checkRandomFields(first, stack, tools);
  const unreadable = answers.lookups.filter(({ objects }) => !objects);
  refuseDenied(unreadable, stack);

  const resources = (await tools.target?.())?.resources ?? [];
  const trials = new Trials(render, answers, (object) => fullNameOf(object, stack, resources));
  const applied = await pMap(trials.found, async (object) => ((await isApplied(object)) ? object : pMapSkip));
  const own = trials.found.filter((object) => applied.includes(object) || isOfRelease(object, stack));
  const { view, output } = await keepingOwnObjects(trials, listedOnly, trials.outputOf(first), own.filter(isListed));
  const written = output.objects;
  const ahead = afterApply(trials, written, isListed);
  const next = await ahead?.renderAs(view);

  const suspects = unlisted();
  const { culprits, outputs } = await probeUnlisted(suspects, {
    stack,
    trials,
    view,
    written: output,
    isListed,
    own,
    applied,
  });
  if (next) settleGeneratedFields(output, next);
  const rendering = await checkRandomFields(output.rendering, stack, tools);
  if (culprits.length > 0)
    throw new InputError([listThem(stack, culprits, 'changes what is written'), ...rendering.errors]);

  const secrecy = { isHidden, isTrusted, place: placeOfKey(stack, 'helm', ['lookup']) };
  // An ignored field keeps what Helm once made from a Secret, so it is masked too.
  const probed = suspects.some(({ request }) => request.kind === 'Secret') ? outputs : [];
  const twins = [...probed, ...(await renderTwins(trials, view, written, secrecy))];
  // What the next plan will mask is masked now, or else the digest would change and hooks would run again.
  const nextTwins = ahead && next ? await renderTwins(ahead, view, next.objects, secrecy) : [];
  for (const [name, manifest] of trials.byName(rendering.manifests)) {
    const shaped = [...shapedFields(name, written, twins), ...shapedFields(name, next?.objects ?? written, nextTwins)];
    if (shaped.length > 0) manifest.decrypted = [...(manifest.decrypted ?? []), ...shaped];
  }

  const warnings = [
    ...rendering.warnings,
    ...(unreadable.length > 0 ? [`${mayNotRead(unreadable)} Those lookups find nothing.`] : []),
    ...(trials.found.some((object) => isListed(object) && !isTrusted(object)) ? [notYetListed] : []),
  ];
  const quotesFound = secretFinder(trials.found);
  return { ...rendering, warnings, quotesSecret: (text) => quotesFound(text) || Boolean(first.quotesSecret?.(text)) };
}

const notYetListed =
  'The base branch does not list all of helm.lookup, so this plan gave the chart stand-ins. The fields that they shape are masked, and may not change at all. The apply gives true answers.';

/** Whether the object belongs to the Helm release that the stack takes over. */
function isOfRelease(object: KubeObject, stack: Stack): boolean {
  return (
    annotationOf(object, 'meta.helm.sh/release-name') === (stack.helm?.release ?? stack.name) &&
    annotationOf(object, 'meta.helm.sh/release-namespace') === stack.namespace
  );
}

function refuseDenied(unreadable: Lookup[], stack: Stack): void {
  const denied = unreadable.filter(({ request }) =>
    stack.helm?.lookup?.some((each) => matchesWildcard(each, patternOf(request))),
  );
  if (denied.length > 0)
    throw new InputError({ message: mayNotRead(denied), ...placeOfKey(stack, 'helm', ['lookup']) });
}

function listThem(stack: Stack, lookups: Lookup[], consequence: string): Problem {
  const patterns = lookups.map(({ request, objects: [first] = [] }) =>
    request.name && first ? nameOf(idOf(first)) : patternOf(request),
  );
  const line = `lookup: [${[...new Set([...(stack.helm?.lookup ?? []), ...patterns])].map(quoted).join(', ')}]`;
  const message =
    `The chart calls lookup for ${[...new Set(patterns)].join(', ')}, which exists in the cluster, and that ${consequence}. ` +
    `To let the chart read it, add this under helm in the stack's entry: ${line}`;
  return { message, ...placeOfKey(stack, 'helm', ['lookup']) };
}

function patternOf({ kind, namespace, name }: LookupRequest): string {
  return [kind, namespace, name || '*'].filter(Boolean).join('/');
}

// A lookup's name could be made from a secret value, so only kinds are named.
function mayNotRead(lookups: Lookup[]): string {
  const kinds = [...new Set(lookups.map(({ request }) => request.kind))].join(', ');
  return `The chart calls lookup for ${kinds} where RBAC or a list of namespaces keeps Lockstep from reading.`;
}
