/** All that a request to an API server needs. */
export interface ClusterCredential {
  server: string;
  headers: Record<string, string>;
  tls: { ca?: Buffer; cert?: Buffer; key?: Buffer; servername?: string; rejectUnauthorized?: boolean };
  proxyUrl?: string;
  /** In milliseconds since 1970, where it is known. */
  expiresAt?: number;
}

/** Gets a new credential on every call. */
export type Credentials = () => Promise<ClusterCredential>;
