import { isDeepStrictEqual } from 'node:util';
import { annotationOf } from '../../model/annotations.ts';
import { groupBy } from '../../model/group-by.ts';
import type { Json } from '../../model/json.ts';
import { textAt } from '../../model/json.ts';
import type { Manifest } from '../../model/object.ts';
import { splitApiVersion } from '../../model/object.ts';
import { isTemplate } from './calls.ts';
import { hookEventsOf, neverRuns } from './hooks.ts';
import type { Rendered } from './output.ts';

// A chart can render one object more than once, and Helm installs it all the same.

export function identityIn(namespace: string, object: Json): string {
  const group = splitApiVersion(textAt(object, 'apiVersion') ?? '').group;
  const [kind, name] = [textAt(object, 'kind'), textAt(object, 'metadata', 'name')];
  return JSON.stringify([group, kind, textAt(object, 'metadata', 'namespace') || namespace, name]);
}

/** Of two templates the later one counts. Helm installs what is in `crds/` only if it is missing. Hooks that differ all stay. */
export function withoutRepeats(
  documents: Rendered[],
  namespace: string,
): { documents: Rendered[]; warnings: string[] } {
  const dropped = new Set<Rendered>();
  const warnings: string[] = [];
  const named = documents.filter(({ value }) => textAt(value, 'metadata', 'name'));
  for (const same of groupBy(named, ({ value }) => identityIn(namespace, value)).values()) {
    const distinct = same.filter(
      ({ value }, index) => same.findIndex((other) => isDeepStrictEqual(other.value, value)) === index,
    );
    const ordinary = distinct.filter(({ value }) => hookEventsOf(value).length === 0);
    const kept = ordinary.findLast(({ template }) => isTemplate(template)) ?? ordinary[0];
    for (const each of same)
      if (!distinct.includes(each) || (ordinary.includes(each) && each !== kept)) dropped.add(each);
    if (kept && ordinary.length > 1) {
      const what = `${textAt(kept.value, 'kind')} ${textAt(kept.value, 'metadata', 'name')}`;
      warnings.push(`The chart renders ${what} in ${ordinary.length} ways. The one from ${kept.template} counts.`);
    }
  }
  return { documents: documents.filter((each) => !dropped.has(each)), warnings };
}

/** Hooks that share a name become forms of one object, or of the ordinary object of that name. */
export function withHookForms(manifests: Manifest[], namespace: string): Manifest[] {
  const weightOf = ({ object }: Manifest) =>
    hookEventsOf(object).length === 0
      ? Number.MAX_SAFE_INTEGER
      : Number(annotationOf(object, 'helm.sh/hook-weight')) || 0;
  const groups = groupBy(manifests, ({ object }) => `${neverRuns(object)} ${identityIn(namespace, object)}`);
  return [...groups.values()].flatMap((same) => {
    const forms = same.toSorted((a, b) => weightOf(a) - weightOf(b));
    const last = forms.pop();
    return last ? [forms.length > 0 ? { ...last, otherForms: forms } : last] : [];
  });
}
