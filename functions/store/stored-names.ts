/** Translates between the names that the code gives a document's fields and the names that they are stored under. */
export class StoredNames {
  /** By the field's path in the code. A path passes through a list without naming an index. */
  readonly #stored: Map<string, string>;
  /** By the path of each object that holds a renamed field at any depth, the names in the code of its own stored ones. */
  readonly #codeNames = new Map<string, Map<string, string>>();
  /** By the same paths, the keys under which a renamed field can lie, in either direction. */
  readonly #leads = new Map<string, string[]>();

  constructor(storedAs: Record<string, string>) {
    this.#stored = new Map(Object.entries(storedAs));
    for (const [path, stored] of this.#stored) {
      let prefix = '';
      for (const step of path.split('.')) {
        const names = this.#codeNames.get(prefix) ?? new Map();
        this.#codeNames.set(prefix, prefix + step === path ? names.set(stored, step) : names);
        this.#leads.set(prefix, [...(this.#leads.get(prefix) ?? []), step, stored]);
        prefix += `${step}.`;
      }
    }
  }

  toStored(content: object): object {
    return this.#rename(content, '', 'toStored');
  }

  fromStored(stored: object): object {
    return this.#rename(stored, '', 'fromStored');
  }

  storedPath(path: PropertyKey[]): PropertyKey[] {
    const namesUpTo = (end: number) => path.slice(0, end + 1).filter((step) => typeof step === 'string');
    return path.map((step, end) => (typeof step === 'string' && this.#stored.get(namesUpTo(end).join('.'))) || step);
  }

  #rename(value: object, prefix: string, direction: 'toStored' | 'fromStored'): object {
    const codeNames = this.#codeNames.get(prefix);
    if (!codeNames || typeof value !== 'object' || value === null) return value;
    if (Array.isArray(value)) return value.map((item) => this.#rename(item, prefix, direction));
    // A state has thousands of entries, and few of them have such a field.
    if (this.#leads.get(prefix)?.every((key) => Reflect.get(value, key) === undefined)) return value;

    const fields = Object.entries(value).map(([key, field]) => {
      const codeName = direction === 'toStored' ? key : (codeNames.get(key) ?? key);
      const name = direction === 'toStored' ? (this.#stored.get(prefix + key) ?? key) : codeName;
      return [name, this.#rename(field, `${prefix}${codeName}.`, direction)];
    });
    return Object.fromEntries(fields);
  }
}
