import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { Ajv } from 'ajv';
import addFormats from 'ajv-formats';

const PLACEHOLDERS = { uri: 'https://example.com/', 'date-time': '2020-01-01T00:00:00Z', email: 'nobody@example.com' };

/** One of GitHub's OpenAPI descriptions. It is read, and each schema compiled, on first use. */
class Spec {
  readonly #file: string;
  readonly #ajv = addFormats(
    new Ajv({ strict: false, validateSchema: false, inlineRefs: false, logger: false, code: { optimize: false } }),
  );
  readonly #validators = new Map();
  readonly #registered = new Set<string>();
  #document: object | undefined;

  constructor(packageName: string) {
    this.#file = `${packageName}/generated/api.github.com.json`;
  }

  get document() {
    this.#document ??= JSON.parse(readFileSync(createRequire(import.meta.url).resolve(this.#file), 'utf8'));
    return this.#document;
  }

  resolve(node) {
    if (!node?.$ref) return node;
    const [, ...keys] = node.$ref.split('/');
    return keys.reduce((parent, key) => parent[key], this.document);
  }

  /** The schema of a request body or a response. */
  jsonSchemaOf(message) {
    return this.resolve(message)?.content?.['application/json']?.schema;
  }

  problem(schema, value): string | undefined {
    if (!this.#validators.has(schema)) this.#validators.set(schema, this.#ajv.compile(this.#forAjv(schema)));
    const validate = this.#validators.get(schema);
    return validate(withoutBigints(value)) ? undefined : this.#ajv.errorsText(validate.errors);
  }

  /** Adds the required fields that the value leaves out, and never changes one that it has. */
  complete(reference, given) {
    const schema = this.resolve(reference);
    if (!schema || given === null) return given;
    if (given === undefined && (schema.nullable || typesOf(schema).includes('null'))) return null;
    const choices = (schema.oneOf ?? schema.anyOf)?.map((choice) => this.resolve(choice));
    if (choices) return this.complete(choices.find((choice) => suits(choice, given)) ?? choices[0], given);
    if (schema.allOf) return schema.allOf.reduce((value, part) => this.complete(part, value), given);

    const value = given ?? placeholderFor(schema);
    if (Array.isArray(value)) return value.map((item) => this.complete(schema.items, item));
    if (typeof value !== 'object') return value;
    const keys = new Set([...Object.keys(value).filter((key) => value[key] !== undefined), ...(schema.required ?? [])]);
    return Object.fromEntries([...keys].map((key) => [key, this.complete(schema.properties?.[key], value[key])]));
  }

  // Ajv's own `nullable` needs a `type` beside it and does not reach an `enum`.
  #forAjv(node) {
    if (Array.isArray(node)) return node.map((item) => this.#forAjv(item));
    if (node === null || typeof node !== 'object') return node;
    if (node.$ref) return { $ref: this.#register(node) };
    const { nullable, example, examples, ...rest } = node;
    const schema = Object.fromEntries(Object.entries(rest).map(([key, child]) => [key, this.#forAjv(child)]));
    // A deleted fork leaves `head.repo` null, which only some of the schemas admit.
    const head = schema.properties?.head?.properties;
    if (head?.repo) head.repo = orNull(head.repo);
    return nullable ? orNull(schema) : schema;
  }

  #register(reference) {
    const name = reference.$ref.split('/').at(-1);
    if (!this.#registered.has(name)) {
      this.#registered.add(name);
      this.#ajv.addSchema(this.#forAjv(this.resolve(reference)), name);
    }
    return name;
  }
}

const withoutBigints = (value) =>
  JSON.parse(JSON.stringify(value ?? null, (_, each) => (typeof each === 'bigint' ? Number(each) : each)));
const orNull = (schema) => ({ if: { type: 'null' }, else: schema });
const typesOf = (schema) => [schema.type ?? 'object'].flat();

function suits(schema, value) {
  if (value === undefined) return typesOf(schema).includes('null');
  return typesOf(schema).includes(Array.isArray(value) ? 'array' : typeof value);
}

function placeholderFor(schema) {
  const blanks = { string: PLACEHOLDERS[schema.format] ?? '', integer: 0, number: 0, boolean: false, array: [] };
  return schema.enum?.[0] ?? blanks[typesOf(schema)[0]] ?? {};
}

export const restSpec = new Spec('@octokit/openapi');
export const webhookSpec = new Spec('@octokit/openapi-webhooks');
