import { TransientError } from '../../model/errors.ts';
import type { Secrets } from '../../ports/secrets.ts';
import type { Credentials } from './credential.ts';
import { type Context, credentialOf, parseKubeconfig, selectContext } from './kubeconfig-format.ts';

interface SecretCluster {
  secret: string;
  /** With it the secret is a bearer token, and without it a kubeconfig. */
  server?: string;
  /** In PEM, or that in base64, as a kubeconfig has it. */
  certificateAuthority?: string;
}

/** Reads the secret on every call, so a rotated one is picked up after the first 401. */
export function secretCredentials(
  secrets: Secrets,
  { secret, server, certificateAuthority }: SecretCluster,
): Credentials {
  const origin = `The secret ${secret}`;

  function fromToken(token: string, server: string): Context {
    if (!/^[!-~]+$/.test(token)) {
      throw new TransientError(
        `${origin} is not a bearer token. If it is a kubeconfig, leave out the cluster's server.`,
      );
    }
    const isPem = certificateAuthority?.includes('-----BEGIN');
    const data =
      certificateAuthority && isPem ? Buffer.from(certificateAuthority).toString('base64') : certificateAuthority;
    return { cluster: { server, 'certificate-authority-data': data }, user: { token } };
  }

  function fromKubeconfig(text: string): Context {
    if (!/[\s{]/.test(text)) {
      throw new TransientError(
        `${origin} is not a kubeconfig. If it is a bearer token, give the cluster's server too.`,
      );
    }
    const context = selectContext([parseKubeconfig(text, origin)], origin);
    // Whoever may write the secret must not get to run programs here, or to send our files to a server.
    const entry = { ...context.cluster, ...context.user };
    const local = [
      'exec',
      'auth-provider',
      'tokenFile',
      'client-certificate',
      'client-key',
      'certificate-authority',
    ] as const;
    const used = local.filter((field) => entry[field]);
    if (used.length === 0) return context;
    throw new TransientError(
      `${origin} uses ${used.join(' and ')}, but a kubeconfig in a secret may not run programs or read files. ` +
        'Put a token or the certificates themselves in it, as `kubectl config view --minify --flatten` does.',
    );
  }

  return async () => {
    const text = (await secrets.read(secret))?.value.trim();
    if (!text) {
      throw new TransientError(
        `${origin} is missing or empty. Store the cluster's ${server ? 'token' : 'kubeconfig'} in it.`,
      );
    }
    return credentialOf(server ? fromToken(text, server) : fromKubeconfig(text), origin);
  };
}
