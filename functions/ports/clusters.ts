// The Kubernetes API is Lockstep's own subject, so its requests cross this port as they are. An adapter decides where
// they go and which credential they carry.

export interface Clusters {
  /** Nothing is contacted yet. With `impersonate`, every request is made as that user. */
  connect(destination: { cluster: string; impersonate?: string }): Connection;
}

export interface Connection {
  /** Gives a session with a credential that has not expired or been refused. Throws if there is none. */
  session(): Promise<Session>;
  close(): void;
}

export interface Session {
  server: string;
  /** Throws only if no answer came. */
  send(request: ApiRequest): Promise<ApiResponse>;
  /** Makes the next session get a new credential. True for the first caller to report this one. */
  refuseCredential(): boolean;
}

export interface ApiRequest {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** The path and the query. */
  url: string;
  headers: Record<string, string>;
  body?: string;
}

export interface ApiResponse {
  status: number;
  headers: NodeJS.Dict<string[]>;
  body: string;
}
