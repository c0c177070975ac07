export interface Login {
  /** The value of an Authorization header. */
  authorization: string;
  /** The pattern of another host that may get it, if the registry names that host as its token service. */
  tokenHost?: string;
}

/** Signs in to private chart repositories. */
export interface Logins {
  /** `repository` starts with `oci:` for a registry. */
  find(repository: URL): Promise<Login | undefined>;
  /** Tells a person how to add or correct the login. */
  remedy(repository: URL): string;
}
