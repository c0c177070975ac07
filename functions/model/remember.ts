/** A Map or a WeakMap. */
interface Memory<Key, Value> {
  get(key: Key): Value | undefined;
  set(key: Key, value: Value): unknown;
}

/** Computes a key's value the first time that it is asked for. */
export function remember<Key, Value>(memory: Memory<Key, Value>, key: Key, compute: () => Value): Value {
  const value = memory.get(key) ?? compute();
  memory.set(key, value);
  return value;
}
