// What Lockstep needs from the outside. Each port has an implementation in aws/ and one in embedded/.

export interface StoredBlob {
  text: string;
  /** Changes whenever the text does. */
  tag: string;
}

interface PutOptions {
  /** The tag that the blob must still have, or null if it must not exist. Left out, the write is unconditional. */
  ifTag?: string | null;
  /** The store may drop the blob once it is old. */
  expires?: boolean;
}

export interface Blobs {
  /** Undefined only when the store says that there is no such blob. Any other failure throws. */
  get(key: string): Promise<StoredBlob | undefined>;
  /** The new tag, or undefined if the condition failed. That may be this very write, repeated after a lost answer. */
  put(key: string, text: string, options?: PutOptions): Promise<string | undefined>;
  delete(key: string): Promise<void>;
  /** Every key that starts with the prefix, sorted. */
  list(prefix: string): Promise<string[]>;
}

export interface LeaseRecord {
  /** Unique to one run. */
  holderId: string;
  /** For people who wait. */
  holderName: string;
  /** In milliseconds since 1970. */
  expiresAt: number;
}

export interface Leases {
  /** Succeeds if there is no record, if it expired before `expiredBefore`, or if it is this holder's already. */
  take(key: string, record: LeaseRecord, expiredBefore: number): Promise<boolean>;
  /** Succeeds only while the record is this holder's. */
  renew(key: string, record: LeaseRecord): Promise<boolean>;
  /** Does nothing unless the record is this holder's. */
  release(key: string, holderId: string): Promise<void>;
  /** The record, expired or not. */
  read(key: string): Promise<LeaseRecord | undefined>;
}

export type QueueName = 'plan' | 'apply';

export interface Message {
  queue: QueueName;
  /** Messages of one group are handled in order, one at a time. Any text. */
  group: string;
  /** A message whose id was seen in the last five minutes is dropped. Any text. */
  id: string;
  body: string;
}

export interface Queue {
  /** Resolves only once every message is stored. */
  send(messages: Message[]): Promise<void>;
}

export interface Secret {
  value: string;
  /** The value before, while a rotation is recent. */
  previous?: string;
}

export interface Secrets {
  /** Undefined while the secret has no value. Never cached. */
  read(name: string): Promise<Secret | undefined>;
}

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

/** What a cluster offers to a chart. Helm adds the APIs that it knows itself. */
export interface Capabilities {
  /** Left out, Helm's own default counts. */
  kubeVersion?: string;
  /** Each as `group/version` or `group/version/Kind`. */
  apiVersions: string[];
}

export interface HelmArguments {
  release: string;
  namespace: string;
  /** Among `files`. A later one overrides an earlier one. */
  valuesFiles: string[];
  includeCrds: boolean;
  capabilities: Capabilities;
}

/** All but `files` is plain JSON. */
export type RenderRequest = {
  /** The folder to build, among `files`. */
  folder: string;
  /** All that the tool may see, by relative path. */
  files: Map<string, Uint8Array>;
} & ({ tool: 'kustomize' } | ({ tool: 'helm' } & HelmArguments));

/** A refusal is the tool's own text, which can quote a secret value. */
export type RenderAnswer = { output: string } | { refusal: string };

export type Renderer = (request: RenderRequest) => Promise<RenderAnswer>;

export type Facts = Record<string, string | number | boolean | undefined>;
export type Metric = 'TimeToComment' | 'TimeToApply' | 'Retries' | 'Refreshes' | 'Failures' | 'StuckStacks';

export interface Log {
  info(message: string, facts?: Facts): void;
  error(message: string, facts?: Facts): void;
  /** Times are in seconds. */
  measure(metric: Metric, value: number): void;
  /** A log that adds these facts to every line. */
  with(facts: Facts): Log;
}
