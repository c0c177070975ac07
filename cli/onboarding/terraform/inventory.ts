import { contentOf } from '../../../functions/engine/fields/content.ts';
import { decryptedPatterns } from '../../../functions/engine/fields/sensitive.ts';
import { withoutNulls } from '../../../functions/engine/plan/nulls.ts';
import { toManifests } from '../../../functions/manifests/objects.ts';
import { readDocuments } from '../../../functions/manifests/yaml/documents.ts';
import { InputError } from '../../../functions/model/errors.ts';
import { type Json, type Path, textAt, valueAt } from '../../../functions/model/json.ts';
import type { KubeObject } from '../../../functions/model/object.ts';
import { type Declaration, findMarked } from './declaration.ts';
import { secretFinder } from './known-secrets.ts';
import { readKubectlManifest } from './kubectl-manifest.ts';
import { readKubernetesManifest } from './kubernetes-manifest.ts';
import type { Instance, State } from './state-formats.ts';

/** One instance's manifest. Its fields are named by patterns, as steps. */
export interface TerraformResource
  extends Pick<Instance, 'address' | 'provider' | 'tainted' | 'deposed'>,
    Omit<Declaration, 'manifest' | 'findSensitive' | 'ignored'> {
  object: KubeObject;
  sensitiveIn(object: KubeObject): string[][];
  ignored: string[][];
}

export interface Remark {
  address: string;
  message: string;
}

export interface Inventory {
  entries: TerraformResource[];
  /** Of a type that holds a manifest, and yet without one that can be read. */
  unreadable: (Remark & { provider: string })[];
  /** In a cluster, but of a type that holds no manifest. Each with what to do. */
  others: Remark[];
}

const readers = new Map([
  ['kubectl_manifest', readKubectlManifest],
  ['kubernetes_manifest', readKubernetesManifest],
  ['kustomization_resource', readKustomizationResource],
]);

export function takeInventory({ instances, sensitiveOutputs }: State): Inventory {
  const inventory: Inventory = { entries: [], unreadable: [], others: [] };
  const findSecrets = secretFinder([...instances.flatMap(markedValues), ...sensitiveOutputs]);
  for (const instance of instances.filter(({ isData }) => !isData)) {
    const { address, type, provider } = instance;
    try {
      const declaration = readers.get(type)?.(instance);
      const advice = adviceFor(type);
      if (declaration) inventory.entries.push(toEntry(instance, declaration, findSecrets));
      else if (advice) inventory.others.push({ address, message: advice });
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      inventory.unreadable.push({ address, provider, message: `Its manifest cannot be read. ${error.message}` });
    }
  }
  return inventory;
}

/** The mark on a whole manifest says nothing about which of its values is the secret. */
function markedValues({ type, attributes, marked }: Instance): (Json | undefined)[] {
  return marked.filter((path) => path.length > 1 || !readers.has(type)).map((path) => valueAt(attributes, ...path));
}

function readKustomizationResource(instance: Instance): Declaration {
  const { attributes } = instance;
  const [document] = readDocuments(Buffer.from(textAt(attributes, 'manifest') ?? ''), 'manifest').documents;
  // The provider refreshes it from the live object's last-applied annotation, which someone may have removed.
  if (!document) throw new InputError('It is empty or not JSON. Apply it once with Terraform.');
  return { manifest: document.value, findSensitive: findMarked(instance, 'manifest'), uid: textAt(attributes, 'id') };
}

function toEntry(
  { address, provider, tainted, deposed }: Instance,
  { manifest: value, findSensitive, ignored = [], ...settings }: Declaration,
  findSecrets: (object: KubeObject) => Path[],
): TerraformResource {
  const { manifests, errors } = toManifests([{ value, placeOf: () => ({ file: address }) }]);
  const [manifest] = manifests;
  if (!manifest) throw new InputError(errors.map(({ message }) => message).join(' '));
  // An item's position changes when someone adds another, and its name does not.
  const byName = (path: Path) =>
    path.map(
      (step, depth) => (typeof step === 'number' && textAt(value, ...path.slice(0, depth + 1), 'name')) || String(step),
    );
  return {
    ...settings,
    address,
    provider,
    tainted,
    deposed,
    object: contentOf(withoutNulls(manifest.object)),
    sensitiveIn: (object) =>
      decryptedPatterns({ ...manifest, object, decrypted: [...findSensitive(object), ...findSecrets(object)] }),
    ignored: ignored.map(byName),
  };
}

export const unusedDocuments =
  'Its yaml_body has several documents. The provider applies only the first, and Lockstep reads only that.';

function adviceFor(type: string): string | undefined {
  if (type === 'helm_release')
    return 'A Helm release. Declare its chart as a stack, with the same release name and values, and Lockstep adopts its objects.';
  if (/^kubernetes_(labels|annotations|env|node_taint|(config_map|secret)_v1_data)$/.test(type))
    return 'It sets a part of an object. Put that part in the manifest of the object, or leave it with Terraform.';
  if (/^(kubernetes|k8s)_/.test(type))
    return 'A typed resource, which records no manifest. Write one, starting from `kubectl get -o yaml`, and Lockstep adopts the object.';
  return undefined;
}
