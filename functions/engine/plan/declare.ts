import type { Stack } from '../../config/stacks.ts';
import { apiVersionOf, type Resource } from '../../kubernetes/discovery.ts';
import { unlessForbidden } from '../../kubernetes/failures.ts';
import { isOmitted } from '../../manifests/omit.ts';
import { annotationOf, pruneAnnotation, replaceAnnotation, waveAnnotation, waveOf } from '../../model/annotations.ts';
import { describePlace, type Problem } from '../../model/errors.ts';
import { listAt, textAt, valueAt } from '../../model/json.ts';
import {
  idOf,
  isBuiltIn,
  type KubeObject,
  keyOf,
  type Manifest,
  nameOf,
  splitApiVersion,
  typeOf,
} from '../../model/object.ts';
import type { Declared } from '../declared.ts';
import { digestOf } from '../digests.ts';
import { decryptedPatterns, patternsFor, Sensitivity } from '../fields/sensitive.ts';
import { hookOf, isSkipped } from '../hooks.ts';
import { defines } from '../prerequisites.ts';
import type { ObjectProblem } from '../status-errors.ts';
import { problemAt, sharedProblem } from '../status-errors.ts';
import { normalize } from './normalize.ts';
import { hasNull } from './nulls.ts';
import { describeLimit, limitOn, type Planning } from './request.ts';

const annotationValues = { [pruneAnnotation]: ['keep', 'allow'], [replaceAnnotation]: ['allow'] };

/** Gives each manifest its kind's scope and the form in which it is sent, and finds what is wrong without a dry run. */
export async function declare(
  planning: Planning,
  manifests: Manifest[],
): Promise<{ declared: Declared[]; errors: ObjectProblem[] }> {
  const kinds = new Kinds(planning, manifests);
  const byKey = new Map<string, Declared>();
  const errors: ObjectProblem[] = [];
  for (const manifest of manifests.filter((each) => !isSkipped(each))) {
    const kind = kinds.served(manifest.object) ?? (await kinds.arriving(manifest.object));
    if (!kind) {
      const [subject, cause] = [nameOf(idOf(manifest.object)), whyUnknown(planning, manifest.object)];
      errors.push({ message: `${subject}: ${cause}`, ...manifest.placeOf(['kind']), subject, cause });
      continue;
    }
    const forms = [...(manifest.otherForms ?? []), manifest];
    const crd = forms.some(({ object }) => hasNull(object)) ? await kinds.definitionOf(kind.resource) : undefined;
    const declared = toDeclared(planning.stack, manifest, kind, crd);
    const { id, key } = declared;
    // The rendering had to guess whether the kind has a namespace.
    if (isOmitted(planning.stack, id)) continue;
    const problem = objectionTo(planning, declared, byKey.get(key));
    if (problem) errors.push(problem);
    else byKey.set(key, declared);
  }
  return { declared: [...byKey.values()], errors };
}

function toDeclared(stack: Stack, manifest: Manifest, kind: Kind, crd: KubeObject | undefined): Declared {
  const namespace = kind.resource.namespaced ? manifest.object.metadata.namespace || stack.namespace : '';
  const object = normalize(manifest.object, namespace, crd);
  const id = idOf(object);
  const sensitivity = new Sensitivity(id, stack.sensitive, decryptedPatterns(manifest));
  const ignored = patternsFor(id, stack.ignore);
  const otherForms = manifest.otherForms?.map((form) => toDeclared(stack, form, kind, crd)) ?? [];
  const digest = otherForms.map((form) => form.digest).join('') + digestOf(object, sensitivity, ignored);
  return {
    ...kind,
    id,
    key: keyOf(id),
    object,
    manifest,
    sensitivity,
    ignored,
    digest,
    hook: hookOf(object),
    otherForms,
  };
}

function objectionTo(planning: Planning, declared: Declared, twin: Declared | undefined): Problem | undefined {
  if (twin)
    return problemAt(
      declared,
      `it is also declared at ${describePlace(twin.manifest.placeOf())}. Remove one of the two.`,
    );
  const limit = limitOn(planning, declared.id);
  if (limit) return sharedProblem(declared, describeLimit(limit));
  if (!Number.isInteger(waveOf(declared.object) ?? 0)) {
    return problemAt(
      declared,
      `${waveAnnotation} must be a whole number.`,
      `metadata.annotations["${waveAnnotation}"]`,
    );
  }
  for (const [name, values] of Object.entries(annotationValues)) {
    const value = annotationOf(declared.object, name);
    if (value === undefined || values.includes(value)) continue;
    return problemAt(declared, `${name} must be ${values.join(' or ')}.`, `metadata.annotations["${name}"]`);
  }
  return undefined;
}

function whyUnknown({ discovery }: Planning, object: KubeObject): string {
  const { group, kind } = idOf(object);
  if (discovery.brokenGroups.has(group))
    return `the API ${group} does not answer. Repair its APIService, and plan again.`;
  const versions = discovery.versionsOf({ group, kind }).map(apiVersionOf);
  if (versions.length > 0)
    return `the cluster does not serve ${kind} at ${object.apiVersion}. Use ${versions.join(' or ')}.`;
  return `the cluster knows no kind ${kind} in ${object.apiVersion}. Check the spelling, or add its CustomResourceDefinition.`;
}

type Kind = Pick<Declared, 'resource' | 'served'>;

/** The kinds that the cluster serves, and those that a CRD of the same change brings. */
class Kinds {
  readonly #planning: Planning;
  readonly #crds: KubeObject[];
  readonly #definitions = new Map<string, KubeObject | undefined>();

  constructor(planning: Planning, manifests: Manifest[]) {
    this.#planning = planning;
    this.#crds = manifests.map(({ object }) => object).filter(({ kind }) => kind === 'CustomResourceDefinition');
  }

  served({ apiVersion, kind }: KubeObject): Kind | undefined {
    const { group, version } = splitApiVersion(apiVersion);
    const resource = this.#planning.discovery.versionsOf({ group, kind }).find((each) => each.version === version);
    return resource && { resource, served: true };
  }

  async arriving(object: KubeObject): Promise<Kind | undefined> {
    const { siblings, stack } = this.#planning;
    const type = { ...splitApiVersion(object.apiVersion), kind: object.kind };
    const isIt = (crd: KubeObject) => defines(crd, type);
    const crd = this.#crds.find(isIt) ?? (await siblings.outOfSync()).find(isIt, stack.name);
    const version = listAt(crd, 'spec', 'versions').find((each) => textAt(each, 'name') === type.version);
    const plural = textAt(crd, 'spec', 'names', 'plural');
    if (!plural || valueAt(version, 'served') !== true) return undefined;
    const namespaced = textAt(crd, 'spec', 'scope') === 'Namespaced';
    const scalable = valueAt(version, 'subresources', 'scale') !== undefined;
    const hasStatus = valueAt(version, 'subresources', 'status') !== undefined;
    return { resource: { ...type, plural, namespaced, scalable, hasStatus }, served: false };
  }

  /** Undefined for a built-in kind, and where RBAC hides the definition. */
  async definitionOf(resource: Resource): Promise<KubeObject | undefined> {
    const type = typeOf(resource);
    if (!this.#definitions.has(type)) {
      this.#definitions.set(type, this.#crds.find((crd) => defines(crd, resource)) ?? (await this.#read(resource)));
    }
    return this.#definitions.get(type);
  }

  async #read({ group, plural }: Resource): Promise<KubeObject | undefined> {
    const { cluster, discovery } = this.#planning;
    const [crds] = discovery.versionsOf({ group: 'apiextensions.k8s.io', kind: 'CustomResourceDefinition' });
    if (!crds || isBuiltIn({ group })) return undefined;
    const found = await cluster.get(crds, { namespace: '', name: `${plural}.${group}` }).catch(unlessForbidden);
    return found?.object;
  }
}
