import { deployment, secret, service, shopFiles, yaml } from '../sandbox/manifests.ts';
import { plantedSecret } from '../simulation/content.ts';

/** Objects by name, each with one value. A name starts with the object's kind, unless that is ConfigMap. */
export type Objects = Record<string, string>;

const otherKinds = {
  secret: (name: string, value: string) => secret(name, { value: plantedSecret + value }),
  service: (name: string, value: string) => service(name, { clusterIP: 'None' }, { annotations: { value } }),
  deployment: (name: string, value: string) => deployment(name, { image: value }),
};

export const listPaths = (namespace: string) => [
  ...['configmaps', 'secrets', 'services'].map((plural) => `/api/v1/namespaces/${namespace}/${plural}`),
  `/apis/apps/v1/namespaces/${namespace}/deployments`,
];

export function filesFor(namespace: string, objects: Objects, settings: object) {
  const makerOf = (name: string) => otherKinds[name.split('-')[0]];
  const configMaps = Object.entries(objects).filter(([name]) => !makerOf(name));
  const others = Object.entries(objects).flatMap(([name, value]) => makerOf(name)?.(name, value) ?? []);
  const files = shopFiles(namespace, Object.fromEntries(configMaps), settings);
  return { ...files, 'shop/objects.yaml': [files['shop/objects.yaml'], yaml(...others)].filter(Boolean).join('---\n') };
}
