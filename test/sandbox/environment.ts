import { devNull } from 'node:os';
import { fileURLToPath } from 'node:url';

export const awsCredentials = { accessKeyId: 'sandbox', secretAccessKey: 'sandbox-secret' };
export const awsRegion = 'us-east-1';

// Helm takes an empty file for a broken one.
const missing = fileURLToPath(new URL('no-logins', import.meta.url));

/** Keeps a process away from the user's own cluster, AWS account and registry logins. */
export const isolatedEnv = {
  KUBECONFIG: devNull,
  HELM_REGISTRY_CONFIG: missing,
  HELM_REPOSITORY_CONFIG: missing,
  DOCKER_CONFIG: missing,
  AWS_CONFIG_FILE: devNull,
  AWS_SHARED_CREDENTIALS_FILE: devNull,
  AWS_EC2_METADATA_DISABLED: 'true',
  // Not a URL, so a client that was given no endpoint fails before it connects anywhere.
  AWS_ENDPOINT_URL: 'no-endpoint-was-set',
  AWS_REGION: awsRegion,
  AWS_ACCESS_KEY_ID: awsCredentials.accessKeyId,
  AWS_SECRET_ACCESS_KEY: awsCredentials.secretAccessKey,
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
};

const proxyVariables = ['HTTPS_PROXY', 'HTTP_PROXY', 'NO_PROXY'].flatMap((name) => [name, name.toLowerCase()]);

/** Isolates this process and its children, also from the machine's proxy and from a pod that it runs in. */
export function isolate(): void {
  for (const [name, value] of Object.entries(process.env)) {
    const isProxy = proxyVariables.includes(name);
    if (isProxy) process.env[`MACHINE_${name}`] = value;
    if (isProxy || /^(AWS|KUBERNETES_SERVICE)_/.test(name)) delete process.env[name];
  }
  Object.assign(process.env, isolatedEnv);
}

/** With the machine's proxy again, for a program that installs packages. */
export function installerEnv(): NodeJS.ProcessEnv {
  const proxies = proxyVariables.map((name) => [name, process.env[`MACHINE_${name}`]]);
  return { ...Object.fromEntries(proxies), ...process.env };
}
