import { isDeepStrictEqual } from 'node:util';
import type { Stack } from '../../config/stacks.ts';
import { type Json, leaves, type Path, valueAt } from '../../model/json.ts';
import { type KubeObject, typeOf } from '../../model/object.ts';
import type { Lookup, View } from './answers.ts';
import { keepingOwnObjects } from './own-objects.ts';
import { asSent, ignoredIn } from './random.ts';
import { differingValues, standInFor } from './stand-ins.ts';
import type { Objects, Output, Trials } from './trials.ts';

interface Probing {
  stack: Stack;
  trials: Trials;
  /** How the chart was rendered, and what came of that. */
  view: View;
  written: Output;
  isListed(object: KubeObject): boolean;
  /** The stack's own among the objects that were found. */
  own: KubeObject[];
  /** Those of them that Lockstep has applied. */
  applied: KubeObject[];
}

/** Shows the chart stand-ins for the unlisted objects. Gives the lookups that change what is written, and the outputs. */
export async function probeUnlisted(
  suspects: Lookup[],
  probing: Probing,
): Promise<{ culprits: Lookup[]; outputs: Objects[] }> {
  if (suspects.length === 0) return { culprits: [], outputs: [] };
  const joint = await probe(suspects, probing);
  if (joint.objects && !joint.matters) return { culprits: [], outputs: [joint.objects] };
  const single = [];
  for (const each of suspects) single.push({ each, ...(suspects.length > 1 ? await probe([each], probing) : joint) });
  const culprits = single.filter(({ matters }) => matters).map(({ each }) => each);
  // The chart fails on one stand-in alone, which explains why it fails on all together.
  const isExplained = !joint.objects && single.some(({ objects }) => !objects);
  return {
    culprits: culprits.length > 0 || isExplained ? culprits : suspects,
    outputs: single.flatMap(({ objects }) => (objects ? [objects] : [])),
  };
}

/** `objects` is absent if the chart fails on the stand-ins. */
async function probe(shown: Lookup[], probing: Probing): Promise<{ matters: boolean; objects?: Objects }> {
  const { trials, view, written, isListed, own, applied } = probing;
  const unlisted = shown.flatMap(({ objects = [] }) => objects).filter((object) => !isListed(object));
  const standIns = new Map(
    unlisted.map((object) => [
      object,
      standInFor(object, { variant: 'first', keepsShape: true, written: written.objects.get(trials.nameOf(object)) }),
    ]),
  );
  const showing: View = (object, lookup, caller) => standIns.get(object) ?? view(object, lookup, caller);
  const first = await trials.renderAs(showing);
  if (!first) return { matters: !unlisted.every((object) => isKeptByRule(object, probing)) };

  const declared = unlisted.filter(
    (object) => written.objects.has(trials.nameOf(object)) && (own.includes(object) || isKeptByRule(object, probing)),
  );
  const { output } = await keepingOwnObjects(trials, showing, first, declared);
  // A take-over removes the keys that Helm wrote and the chart no longer declares, and a Secret's are lost for good.
  const echoable = [...standIns].filter(([live]) => typeOf(live) !== 'Secret' || applied.includes(live));
  const echoes = new Map(echoable.map(([live, standIn]) => [trials.nameOf(live), standIn]));
  return { matters: changesWhatIsWritten(output, echoes, probing), objects: output.objects };
}

function changesWhatIsWritten(probe: Output, standIns: Objects, { written, stack }: Probing): boolean {
  if ([...probe.objects.keys()].some((name) => !written.objects.has(name))) return true;
  return [...written.objects].some(([name, object]) => {
    const [sent, twin] = [asSent(object), probe.objects.get(name)];
    const ruleName = name.replace(/ \d+$/, '');
    // Some charts render a generated Secret only while another object is missing.
    if (!twin) return !contentIn(sent).some(ignoredIn([sent], ruleName, stack));
    const other = asSent(twin);
    const isIgnored = ignoredIn([sent, other], ruleName, stack);
    return differingValues(sent, other).some((path) => {
      const [before, after] = [valueAt(sent, ...path) ?? null, valueAt(other, ...path) ?? null];
      // A field that only repeats its live value stays as it is when it is left out.
      const isEcho = before === null && isDeepStrictEqual(after, valueAt(standIns.get(name), ...path));
      // A field that is random whatever the lookup finds has an error of its own.
      const isRandom = () => [written, probe].every((output) => isRandomIn(output, name, path));
      return before !== after && !isEcho && !isIgnored(path) && !isRandom();
    });
  });
}

function isRandomIn({ objects, again }: Output, name: string, path: Path): boolean {
  const [one, other] = [objects.get(name), again.get(name)].map((each) => each && valueAt(asSent(each), ...path));
  return !isDeepStrictEqual(one, other);
}

/** Whether the stack renders the object, and its `ignore` rules cover all the data that it would otherwise change. */
function isKeptByRule(live: KubeObject, { stack, trials, written }: Probing): boolean {
  const name = trials.nameOf(live);
  const object = written.objects.get(name);
  if (!object) return false;
  const sent = asSent(object);
  const isIgnored = ignoredIn([sent, live], name, stack);
  const paths = contentIn(live.data ? live : sent);
  const isSame = (path: Path) => isDeepStrictEqual(valueAt(sent, ...path), valueAt(live, ...path));
  return paths.some(isIgnored) && paths.every((path) => isIgnored(path) || isSame(path));
}

function contentIn(object: Json): Path[] {
  const paths = leaves(object).map(({ path }) => path);
  return paths.filter(([top]) => !['apiVersion', 'kind', 'type', 'metadata', 'status'].includes(String(top)));
}
