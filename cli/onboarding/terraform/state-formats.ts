import * as z from 'zod';
import { isJsonObject, type Json, type JsonObject, leaves, type Path, valueAt } from '../../../functions/model/json.ts';
import { defaultProvider, isAddress, keyText, providerName } from './addresses.ts';

/** One instance of a resource or a data source, whichever format it came in. */
export interface Instance {
  address: string;
  type: string;
  isData: boolean;
  provider: string;
  tainted: boolean;
  /** It was replaced, and Terraform has yet to destroy it. */
  deposed: boolean;
  attributes: JsonObject;
  /** The attributes, or parts of them, that Terraform marks as sensitive. */
  marked: Path[];
}

export interface State {
  instances: Instance[];
  sensitiveOutputs: Json[];
}

const json = z.custom<Json>();
const map = z.custom<JsonObject>(isJsonObject);
const address = z.string().refine(isAddress);
const mode = z.enum(['managed', 'data']);

const sensitiveOutputs = z
  .record(z.string(), z.object({ value: json.optional(), sensitive: z.boolean().optional() }))
  .nullish()
  .transform((outputs) =>
    Object.values(outputs ?? {}).flatMap(({ value = null, sensitive }) => (sensitive ? [value] : [])),
  );

// A step into a map or a list comes with its type.
const storedStep = z.object({
  value: z.union([z.string(), z.object({ value: z.union([z.string(), z.number()]) }).transform(({ value }) => value)]),
});

const storedInstance = z.object({
  index_key: z.union([z.string(), z.number()]).optional(),
  status: z.string().optional(),
  deposed: z.string().optional(),
  // OpenTofu gives each instance its own, when the provider has a for_each.
  provider: z.string().optional(),
  attributes: map.nullish(),
  attributes_flat: z.record(z.string(), z.string()).optional(),
  // A step into a set is the whole item. The path then ends at the set.
  sensitive_attributes: z.array(z.array(storedStep.nullable().catch(null))).nullish(),
});

const storedResource = z
  .object({
    module: address.optional(),
    mode,
    type: address,
    name: address,
    provider: z.string().default(''),
    instances: z.array(storedInstance).nullish(),
  })
  .transform(({ module, mode, type, name, provider, instances }) =>
    (instances ?? []).map(
      (instance): Instance => ({
        address: [module, mode === 'data' && mode, type, name].filter(Boolean).join('.') + keyText(instance.index_key),
        type,
        isData: mode === 'data',
        provider: providerName(instance.provider ?? provider),
        tainted: instance.status === 'tainted',
        deposed: Boolean(instance.deposed),
        attributes: instance.attributes ? withoutTypes(instance.attributes) : unflatten(instance.attributes_flat ?? {}),
        marked: (instance.sensitive_attributes ?? []).map((steps) =>
          steps.slice(0, steps.includes(null) ? steps.indexOf(null) : undefined).flatMap((step) => step?.value ?? []),
        ),
      }),
    ),
  );

/** Format 4, which Terraform has written since 0.12. */
export const storedState = z
  .object({ outputs: sensitiveOutputs, resources: z.array(storedResource) })
  .transform(({ outputs, resources }): State => ({ instances: resources.flat(), sensitiveOutputs: outputs }));

/** An attribute that may be of any type is stored as its value beside its type. */
function withoutTypes(attributes: JsonObject): JsonObject {
  const plain = (value: Json | undefined) => (Array.isArray(valueAt(value, 'type')) ? valueAt(value, 'value') : value);
  return Object.fromEntries(Object.entries(attributes).map(([name, value]) => [name, plain(value)]));
}

/** An entry that no provider has rewritten since Terraform 0.11 holds a list as `name.#`, `name.0` and so on. */
function unflatten(flat: Record<string, string>): JsonObject {
  const itemsOf = (list: string) =>
    Object.keys(flat).flatMap((key) => (key.replace(/\d+$/, '#') === list && key !== list ? (flat[key] ?? []) : []));
  const lists = Object.keys(flat).filter((key) => key.endsWith('.#'));
  return { ...flat, ...Object.fromEntries(lists.map((list) => [list.slice(0, -2), itemsOf(list)])) };
}

const shownResource = z
  .object({
    address,
    mode,
    type: z.string(),
    tainted: z.boolean().default(false),
    deposed_key: z.string().optional(),
    values: map.nullish(),
    sensitive_values: json.optional(),
  })
  .transform(
    ({ address, mode, type, tainted, deposed_key, values, sensitive_values }): Instance => ({
      address,
      type,
      isData: mode === 'data',
      // This format does not tell a provider's configurations apart.
      provider: defaultProvider,
      tainted,
      deposed: Boolean(deposed_key),
      attributes: values ?? {},
      marked: leaves(sensitive_values).flatMap(({ path, value }) => (value === true ? [path] : [])),
    }),
  );

const shownModule: z.ZodType<Instance[]> = z
  .object({
    resources: z.array(shownResource).default([]),
    child_modules: z.array(z.lazy(() => shownModule)).default([]),
  })
  .transform(({ resources, child_modules }) => [...resources, ...child_modules.flat()]);

/** What `terraform show -json` prints. */
export const shownState = z
  .object({ values: z.object({ outputs: sensitiveOutputs, root_module: shownModule.default([]) }).prefault({}) })
  .transform(({ values }): State => ({ instances: values.root_module, sensitiveOutputs: values.outputs }));
