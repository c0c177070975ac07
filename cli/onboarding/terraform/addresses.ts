const instanceKey = /\[(\d+|"([^"\\]|\\.)*")\]/g;
const shortEscapes: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t', '"': '\\"', '\\': '\\\\' };

/** A `count` index or a `for_each` key, as Terraform writes it in an address. */
export function keyText(key: string | number | undefined): string {
  if (typeof key !== 'string') return key === undefined ? '' : `[${key}]`;
  const escaped = (character: string) =>
    shortEscapes[character] ?? `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return `["${key.replace(/["\\\p{Cc}]/gu, escaped).replace(/([$%])\{/g, '$1$1{')}"]`;
}

/** The block in the configuration that an instance comes from, which has no keys, in its modules' path either. */
export function resourceOf(address: string): string {
  return address.replace(instanceKey, '');
}

/** Addresses end up in a configuration and in a script, so nothing else may pass for one. */
export function isAddress(text: string): boolean {
  return /^[\p{ID_Start}_][\p{ID_Continue}.-]*$/u.test(resourceOf(text));
}

export const defaultProvider = 'default';

/**
 * Names a provider configuration by its module and alias. The provider itself is left out, because `kubectl` and
 * `kubernetes` under one alias reach one cluster.
 */
export function providerName(configuration: string): string {
  const name = configuration.replace(/\bprovider(\["[^"]*"\]|\.[\w-]+)\.?/, '');
  return name.replace(/\.$/, '') || defaultProvider;
}
