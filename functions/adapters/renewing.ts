const renewAheadMs = 60_000;

/** Keeps one credential at hand. However many callers find it expired or refused, they share one renewal. */
export class Renewing<Credential extends { expiresAt?: number }> {
  readonly #fetch: () => Promise<Credential>;
  #held: { credential: Credential; renewAt: number } | undefined;
  #renewal: Promise<Credential> | undefined;

  constructor(fetch: () => Promise<Credential>) {
    this.#fetch = fetch;
  }

  async current(): Promise<Credential> {
    if (this.#held && Date.now() < this.#held.renewAt) return this.#held.credential;
    this.#renewal ??= this.#renew().finally(() => {
      this.#renewal = undefined;
    });
    return this.#renewal;
  }

  /** Call it after a 401. True for the first caller to report this credential. */
  refuse(credential: Credential): boolean {
    if (this.#held?.credential !== credential) return false;
    this.#held = undefined;
    return true;
  }

  async #renew(): Promise<Credential> {
    const credential = await this.#fetch();
    const life = (credential.expiresAt ?? Number.POSITIVE_INFINITY) - Date.now();
    // A short-lived credential is used for half its life, or every request would renew it.
    this.#held = { credential, renewAt: Date.now() + life - Math.min(renewAheadMs, life / 2) };
    return credential;
  }
}
