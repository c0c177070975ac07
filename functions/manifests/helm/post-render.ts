import { isDeepStrictEqual } from 'node:util';
import { groupBy } from '../../model/group-by.ts';
import type { Rendering } from '../rendering.ts';
import type { Document } from '../yaml/documents.ts';
import { isTemplate } from './calls.ts';
import type { Rendered } from './output.ts';
import { identityIn } from './repeats.ts';

type Step = (documents: Document[]) => Promise<Rendering>;

/** As in Helm 4, `build` gets what the templates render, hooks included. What is in `crds/` only goes through `finish`. */
export async function postRender(documents: Rendered[], build: Step, finish: Step): Promise<Rendering> {
  const templated = documents.filter(({ template }) => isTemplate(template));
  const forms = [...groupBy(templated, ({ value }) => identityIn('default', value)).values()];
  const all = await finish(documents.filter(({ template }) => !isTemplate(template)));
  // kustomize takes each name once, so hooks that share a name take turns.
  const turns = Math.max(1, ...forms.map(({ length }) => length));
  for (let turn = 0; turn < turns; turn++) {
    const built = await build(forms.flatMap((same) => same[turn] ?? same[0] ?? []));
    const earlier = turn === 0 ? [] : all.manifests;
    all.manifests.push(
      ...built.manifests.filter(({ object }) => !earlier.some((each) => isDeepStrictEqual(each.object, object))),
    );
    all.errors.push(...built.errors);
    all.warnings.push(...built.warnings);
    all.omitted = [...(all.omitted ?? []), ...(built.omitted ?? [])];
  }
  return all;
}
