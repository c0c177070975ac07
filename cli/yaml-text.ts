import { DUMP_SCHEMA, defineScalarTag, dump, intYaml11Tag, NOT_RESOLVED } from 'js-yaml';
import { kubectlDialect } from '../functions/manifests/yaml/scalars.ts';
import type { KubeObject } from '../functions/model/object.ts';

// Writes integers of any size, and has every text quoted that kubectl would read as something else, such as 0o17 or 1_0.
const schema = DUMP_SCHEMA.withTags(
  {
    ...intYaml11Tag,
    identify: (value) => typeof value === 'bigint' || intYaml11Tag.identify(value),
    represent: String,
  },
  defineScalarTag('!kubectl', {
    implicit: true,
    identify: () => false,
    resolve: (text) => (kubectlDialect.readUnquoted(text) === text ? NOT_RESOLVED : text),
  }),
);

/** With what names the object first, as people write it. Terraform sorts keys by the alphabet. */
export function manifestText({
  apiVersion,
  kind,
  metadata: { name, namespace, ...metadata },
  ...body
}: KubeObject): string {
  const object = { apiVersion, kind, metadata: { name, ...(namespace && { namespace }), ...metadata }, ...body };
  return yamlText(object);
}

export function yamlText(value: object): string {
  return dump(value, { schema, lineWidth: -1, noRefs: true, quoteStyle: 'double', skipInvalid: true });
}
