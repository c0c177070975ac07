// Written out by hand: types inferred from the schemas would accept anything in a project that lacks zod.

/** Any text that names an AWS resource or an address may be a CDK token, such as `secret.secretArn`. */
export interface LockstepProps {
  /** Which repositories may reach which clusters. A repository's lockstep.yaml only chooses among these. */
  readonly repositories: readonly RepositoryProps[];
  /** By the name that lockstep.yaml uses. */
  readonly clusters: Readonly<Record<string, EksClusterProps | SecretClusterProps>>;
  /** Shown on the check and the comment. Needed when several deployments serve one repository. */
  readonly name?: string;
  /** @default https://api.github.com and https://github.com */
  readonly github?: { readonly apiUrl?: string; readonly webUrl?: string };
  /**
   * The hosts that charts, remote bases and files may be fetched from, redirects included. `*` matches anything.
   * An ECR host is granted too.
   * @default none
   */
  readonly sourceHosts?: readonly string[];
  /**
   * Logins for private chart repositories and registries. List their hosts under `sourceHosts` too.
   * @default none
   */
  readonly chartLogins?: readonly {
    /** The host in a chart's repository address. No other host gets the login. */
    readonly host: string;
    /** The name or ARN of a Secrets Manager secret that holds USER:PASSWORD. */
    readonly secret: string;
    /** The host of a registry's token service, if that is another one. It gets the login too. */
    readonly tokenHost?: string;
  }[];
  /**
   * The private repositories, as owner/name, that any stack may use as a remote base. Install the App on them.
   * @default none
   */
  readonly privateBases?: readonly string[];
  /**
   * How often each cluster is checked for drift. 0 turns that off.
   * @default 60
   */
  readonly driftMinutes?: number;
  /**
   * Who is told of applies, failures and drift, by a name of your choice.
   * @default nobody
   */
  readonly notifications?: Readonly<Record<string, SlackReceiverProps | WebhookReceiverProps>>;
  /**
   * The groups of the EKS access entries, for RBAC that you bind yourself.
   * @default no groups, and AmazonEKSClusterAdminPolicy
   */
  readonly kubernetesGroups?: readonly string[];
  /**
   * Runs `plan`, `apply` and `sweep` in these private subnets, which need a way out to GitHub and to AWS's APIs.
   * @default no VPC
   */
  readonly vpc?: { readonly subnetIds: readonly string[]; readonly securityGroupIds: readonly string[] };
  /**
   * Encrypts the bucket, the table, the queues and the secrets. If you change or remove it, keep the old key enabled,
   * because what is stored stays under it.
   * @default each service's own key
   */
  readonly kmsKeyArn?: string;
  /**
   * The SNS topic that is told when an alarm rings and when it ends.
   * @default the alarms tell nobody
   */
  readonly alarmTopicArn?: string;
  /**
   * How much of the account's Lambda concurrency to use, from 10 up. None of it is reserved.
   * @default 50
   */
  readonly concurrency?: number;
}

export interface RepositoryProps {
  /** owner/name */
  readonly name: string;
  /**
   * The branch that is applied.
   * @default main
   */
  readonly branch?: string;
  /** The clusters that the repository may reach. */
  readonly clusters: readonly {
    readonly name: string;
    /** With these patterns, the repository reaches only those namespaces, and nothing else that is cluster-scoped. */
    readonly namespaces?: readonly string[];
    /** Logins and `org/team`. Nothing is applied to the cluster until one of them has approved it. */
    readonly approvers?: readonly string[];
  }[];
}

interface ReceiverProps {
  /** The name or ARN of a Secrets Manager secret that holds the address. */
  readonly urlSecret: string;
  /** @default all */
  readonly events?: readonly (
    | 'applied'
    | 'failed'
    | 'unhealthy'
    | 'recovered'
    | 'waiting'
    | 'rolled-back'
    | 'overridden'
    | 'drifted'
  )[];
  /**
   * Only these repositories. `*` matches anything.
   * @default all
   */
  readonly repositories?: readonly string[];
  /**
   * Only these clusters. `*` matches anything.
   * @default all
   */
  readonly clusters?: readonly string[];
  /**
   * Only these stacks. `*` matches anything.
   * @default all
   */
  readonly stacks?: readonly string[];
}

/** Posts to one of Slack's incoming webhooks. */
interface SlackReceiverProps extends ReceiverProps {
  readonly type: 'slack';
}

/** Posts signed JSON to any address. */
interface WebhookReceiverProps extends ReceiverProps {
  readonly type: 'webhook';
  /** The name or ARN of a Secrets Manager secret that holds the key with which each request is signed. */
  readonly signingSecret: string;
}

interface ClusterProps {
  /** The keys that open the SOPS files of this cluster's stacks. */
  readonly sops?: {
    /** The name or ARN of a Secrets Manager secret with age keys, one a line. */
    readonly ageSecret?: string;
    /** ARNs of KMS keys. */
    readonly kmsKeys?: readonly string[];
  };
}

export interface EksClusterProps extends ClusterProps {
  readonly eks: {
    readonly name: string;
    /** @default the stack's */
    readonly region?: string;
    /** A role to assume, for a cluster in another account. */
    readonly roleArn?: string;
  };
}

export interface SecretClusterProps extends ClusterProps {
  /** The name or ARN of a Secrets Manager secret with a kubeconfig, or with a bearer token if `server` is given. */
  readonly secret: string;
  readonly server?: string;
  /** In PEM, or that in base64. */
  readonly certificateAuthority?: string;
}
