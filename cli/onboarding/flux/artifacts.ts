import { posix } from 'node:path';
import picomatch from 'picomatch';
import * as z from 'zod';
import { isWithin, parentOf } from '../../../functions/manifests/tree.ts';
import type { ClusterObjects, Reference } from '../controllers/cluster-objects.ts';
import { isElsewhere } from '../controllers/origins.ts';
import { Unreadable } from '../controllers/unit.ts';
import { relativePath } from '../repository.ts';
import { namespaceOf, typedReference } from './common.ts';

const copy = z.object({
  from: z.string(),
  to: z.string(),
  exclude: z.array(z.string()).default([]),
  strategy: z.string().default('Overwrite'),
});
const generator = z.object({
  sources: z.array(typedReference.extend({ alias: z.string() })),
  artifacts: z.array(z.object({ name: z.string(), copy: z.array(copy) })),
});

/** One step of an ArtifactGenerator, with the aliases gone from its paths. */
type Copy = z.infer<typeof copy> & { source: Reference };

/** A source's root here, and its files at or below a path. */
type List = (source: Reference, path: string) => Promise<{ root: string; files: string[] }>;

export function findArtifact({ name, namespace }: Reference, objects: ClusterObjects): Copy[] {
  for (const { object } of [...objects.all('ArtifactGenerator'), ...objects.written('ArtifactGenerator')]) {
    const spec = generator.safeParse(object.spec).data;
    const artifact = spec?.artifacts.find((each) => each.name === name);
    if (!spec || !artifact || namespaceOf(object) !== namespace) continue;
    return artifact.copy.map((step) => {
      const [, alias, from = ''] = /^@([^/]+)\/?(.*)/.exec(step.from) ?? [];
      const source = spec.sources.find((each) => each.alias === alias);
      if (!source || step.strategy !== 'Overwrite') {
        throw new Unreadable(
          `sourceRef: The artifact ${name} does more than copy ${step.from}. Commit the result, and set the stack's path to it.`,
        );
      }
      return { ...step, from, to: step.to.replace(/^@artifact\/?/, ''), source: { namespace, ...source } };
    });
  }
  throw new Unreadable(isElsewhere(`the ExternalArtifact ${name}`, name));
}

/** Each file of the artifact, with the file of this repository that it is a copy of. */
export async function copiedFiles(steps: Copy[], list: List): Promise<Map<string, string>> {
  const copied = new Map<string, string>();
  for (const { source, from, to, exclude } of steps) {
    const { base, isGlob } = picomatch.scan(from.replace(/\/$/, ''));
    // As with cp, a folder keeps its name and a pattern's fixed part is dropped.
    const fixed = isGlob ? base : parentOf(base);
    const { root, files } = await list(source, fixed);
    const isChosen = isGlob ? picomatch(from, { dot: true }) : (path: string) => isWithin(base, path);
    const isExcluded = picomatch(
      exclude.map((pattern) => (pattern.includes('/') ? pattern : `**/${pattern}`)),
      { dot: true },
    );
    for (const file of files) {
      const path = relativePath(root, file);
      if (!isChosen(path) || isExcluded(path) || isExcluded(relativePath(base, path) || path)) continue;
      const isRenamed = path === from && to !== '' && !to.endsWith('/');
      copied.set(isRenamed ? to : posix.join(to, relativePath(fixed, path)), file);
    }
  }
  return copied;
}
