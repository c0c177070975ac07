/** What a cluster offers to a chart. Helm adds the APIs that it knows itself. */
interface Capabilities {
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
