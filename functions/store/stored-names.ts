import { setKey } from '../model/json.ts';

/** By a field's name, its other name and the renames below it. */
type Renames = Map<string, { name: string; below: Renames }>;

/** Translates between the names that the code gives a document's fields and the names that they are stored under. */
export class StoredNames {
  readonly #toStored: Renames = new Map();
  readonly #fromStored: Renames = new Map();

  /** By the field's path in the code. A path passes through a list without naming an index. */
  constructor(storedAs: Record<string, string>) {
    for (const path of Object.keys(storedAs)) {
      const inCode = path.split('.');
      const stored = inCode.map((step, end) => storedAs[inCode.slice(0, end + 1).join('.')] ?? step);
      add(this.#toStored, inCode, stored);
      add(this.#fromStored, stored, inCode);
    }
  }

  toStored(content: object): object {
    return rename(content, this.#toStored);
  }

  fromStored(stored: object): object {
    return rename(stored, this.#fromStored);
  }

  storedPath(path: PropertyKey[]): PropertyKey[] {
    let renames: Renames | undefined = this.#toStored;
    return path.map((step) => {
      if (typeof step !== 'string') return step;
      const field = renames?.get(step);
      renames = field?.below;
      return field?.name ?? step;
    });
  }
}

function add(renames: Renames, [from, ...fromBelow]: string[], [name, ...namesBelow]: string[]): void {
  if (!from || !name) return;
  const field = renames.get(from) ?? { name, below: new Map() };
  renames.set(from, field);
  add(field.below, fromBelow, namesBelow);
}

function rename(value: object, renames: Renames): object {
  if (typeof value !== 'object' || value === null || renames.size === 0) return value;
  if (Array.isArray(value)) return value.map((item) => rename(item, renames));
  // A state has thousands of entries, and few of them have such a field.
  if (![...renames.keys()].some((key) => key in value)) return value;
  const renamed = {};
  for (const key of Object.keys(value)) {
    const [field, content] = [renames.get(key), Reflect.get(value, key)];
    setKey(renamed, field?.name ?? key, field ? rename(content, field.below) : content);
  }
  return renamed;
}
