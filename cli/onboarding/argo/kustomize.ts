import * as z from 'zod';
import { pathFrom } from '../../../functions/manifests/tree.ts';
import { irrelevant, pairs, patch, text } from '../controllers/spec.ts';
import { compact, type Draft } from '../controllers/unit.ts';
import type { Repository } from '../repository.ts';
import type { Expand } from './owner.ts';

export const kustomizeOptions = z
  .strictObject({
    namespace: text,
    namePrefix: text,
    nameSuffix: text,
    images: z.array(z.string()),
    replicas: z.array(z.strictObject({ name: text, count: z.coerce.number() })),
    patches: z.array(patch),
    components: z.array(z.string()),
    ignoreMissingComponents: z.boolean(),
    commonLabels: pairs,
    labelWithoutSelector: z.boolean(),
    labelIncludeTemplates: z.boolean(),
    commonAnnotations: pairs,
    commonAnnotationsEnvsubst: z.boolean(),
    forceCommonLabels: irrelevant,
    forceCommonAnnotations: irrelevant,
  })
  .partial();

export async function fromKustomize(
  given: z.infer<typeof kustomizeOptions> | undefined,
  path: string,
  expand: Expand,
  repository: Repository,
): Promise<Partial<Draft>> {
  const {
    namespace,
    namePrefix,
    nameSuffix,
    replicas,
    patches,
    components = [],
    commonLabels,
    commonAnnotations,
    ...options
  } = given ?? {};
  const expanded = (map: Record<string, string> = {}) =>
    Object.fromEntries(Object.entries(map).map(([key, value]) => [key, expand(value)]));
  const types = await Promise.all(components.map((each) => repository.typeOf(pathFrom(path, each) ?? '..')));
  const reach = options.labelWithoutSelector
    ? { includeTemplates: options.labelIncludeTemplates }
    : { includeSelectors: true };
  const kustomize = compact({
    namespace,
    namePrefix,
    nameSuffix,
    components: components.filter((_, at) => !options.ignoreMissingComponents || types[at] === 'folder'),
    patches,
    images: options.images?.map(expand).map(imageOf),
    replicas,
    labels: commonLabels && [{ pairs: expanded(commonLabels), ...reach }],
    commonAnnotations: options.commonAnnotationsEnvsubst ? expanded(commonAnnotations) : commonAnnotations,
  });
  return { settings: { kustomize } };
}

/** As `kustomize edit set image` takes it: `[NAME=]IMAGE[:TAG][@DIGEST]`, where a star keeps what is there. */
function imageOf(written: string) {
  const [, name, image = '', newTag, digest] = /^(?:([^=]+)=)?(.*?)(?::([^:/@]+))?(?:@(.+))?$/.exec(written) ?? [];
  const given = (part?: string) => (part === '*' ? undefined : part);
  return {
    name: name ?? image,
    ...compact({ newName: name && given(image), newTag: given(newTag), digest: given(digest) }),
  };
}
