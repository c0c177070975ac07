/** A SOPS file's data key, encrypted once for each key that may open the file. */
interface Envelopes {
  age: { recipient: string; enc: string }[];
  kms: { arn: string; enc: string; context?: Record<string, string> | null }[];
}

/** Gives the data key, or throws why it cannot. */
export type Keyring = (envelopes: Envelopes) => Promise<Uint8Array>;
