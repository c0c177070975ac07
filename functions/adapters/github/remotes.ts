import type { Fetcher } from '../../manifests/remote/fetcher.ts';
import { remember } from '../../model/remember.ts';
import type { RemoteRepositories, RemoteRepository } from '../../model/remote.ts';
import type { GitHubAccess } from './remote-repository.ts';

/** Anonymous access to github.com, for when Lockstep is set up for another GitHub server. */
const publicGitHub: GitHubAccess = {
  apiUrl: 'https://api.github.com',
  webUrl: 'https://github.com',
  authorization: async () => undefined,
  mayReadPrivate: () => false,
  advice: 'copy its files into this repository',
};

/** Make one for each job: it remembers what each tag pointed at, and failures too. */
export function remoteRepositories(fetcher: Fetcher, own: GitHubAccess): RemoteRepositories {
  const opened = new Map<string, Promise<RemoteRepository>>();
  const web = new URL(own.webUrl);
  const isOwn = (host: string) => host === web.host || host === web.hostname;
  return {
    isGitHub: (host) => isOwn(host) || host === 'github.com',
    open: (host, name) =>
      remember(opened, `${host}/${name}`, async () => {
        // Loaded only now, so that the CLI does not pay for a GitHub client otherwise.
        const { openRepository } = await import('./remote-repository.ts');
        return openRepository(fetcher, isOwn(host) ? own : publicGitHub, name);
      }),
  };
}
