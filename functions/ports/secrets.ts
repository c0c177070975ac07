export interface Secret {
  value: string;
  /** The value before, while a rotation is recent. */
  previous?: string;
}

export interface Secrets {
  /** Undefined while the secret has no value. Never cached. */
  read(name: string): Promise<Secret | undefined>;
}
