import { helmLogins } from '../adapters/local/helm-logins.ts';
import type { OperatorConfig } from '../config/operator.ts';
import { TransientError } from '../model/errors.ts';
import type { Login, Logins } from '../ports/logins.ts';
import type { Secrets } from '../ports/secrets.ts';

/** A host's secret is read each time, so a new password needs no restart. */
export function operatorLogins({ chartLogins = [] }: Pick<OperatorConfig, 'chartLogins'>, secrets: Secrets): Logins {
  return {
    async find(repository) {
      const entry = chartLogins.find(({ host }) => host === repository.host);
      if (!entry) return ecrLogin(repository);
      const value = (await secrets.read(entry.secret))?.value.trim() ?? '';
      // The secret's name is not repeated, since a password is easily given in its place.
      if (!/^[^:{]+:/.test(value))
        throw new TransientError(`The secret for ${entry.host} under chartLogins must hold USER:PASSWORD.`);
      return { authorization: `Basic ${Buffer.from(value).toString('base64')}`, tokenHost: entry.tokenHost };
    },
    remedy: ({ host }) => `Ask Lockstep's operator for a login that may read it, for ${host} under chartLogins.`,
  };
}

/** For ECR, the AWS identity counts and Helm's login does not, because that expires within hours. */
export function userLogins(): Logins {
  const helm = helmLogins();
  return { ...helm, find: async (repository) => (await ecrLogin(repository)) ?? helm.find(repository) };
}

async function ecrLogin({ host }: URL): Promise<Login | undefined> {
  const region = /^\d{12}\.dkr\.ecr(?:-fips)?\.([a-z\d-]+)\.amazonaws\.com(?:\.cn)?$/.exec(host)?.[1];
  if (!region) return undefined;
  // Loaded only now, so that other registries do not pay for the AWS SDK.
  return { authorization: await (await import('../adapters/aws/ecr.ts')).ecrAuthorization(region) };
}
