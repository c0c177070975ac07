import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { FAILSAFE_SCHEMA, load } from 'js-yaml';
import * as z from 'zod';
import { InputError } from '../../model/errors.ts';
import { remember } from '../../model/remember.ts';
import type { Login, Logins } from '../../ports/logins.ts';
import { unlessMissing } from './files.ts';

const run = promisify(execFile);

const readYaml = (content: string) => load(content, { schema: FAILSAFE_SCHEMA, json: true });

const text = z.string().nullish();
const repositoriesFile = z.object({
  repositories: z.array(z.object({ url: z.string(), username: text, password: text })).catch([]),
});
const dockerFile = z.object({
  auths: z.record(z.string(), z.object({ auth: text, username: text, password: text })).nullish(),
  credHelpers: z.record(z.string(), z.string()).nullish(),
  credsStore: text,
});
const helperAnswer = z.object({ Username: z.string(), Secret: z.string() });

/** What `helm registry login` and `helm repo add` have stored. */
export function helmLogins(): Logins {
  const paths = new Map<string, Promise<string | undefined>>();
  const pathOf = (name: string) => remember(paths, name, () => helmSetting(name));
  return {
    async find(repository) {
      if (repository.protocol !== 'oci:') return repositoryLogin(await pathOf('HELM_REPOSITORY_CONFIG'), repository);
      // Helm, too, turns to Docker's logins when it has none of its own.
      const dockers = join(process.env.DOCKER_CONFIG || join(homedir(), '.docker'), 'config.json');
      const login =
        (await registryLogin(await pathOf('HELM_REGISTRY_CONFIG'), repository.host)) ??
        (await registryLogin(dockers, repository.host));
      // Logging in has already sent it to the token service that the registry names.
      return login && { ...login, tokenHost: '*' };
    },
    remedy: ({ protocol, host }) =>
      protocol === 'oci:'
        ? `Run helm registry login ${host}.`
        : 'Run helm repo add for this repository, with --username and --password-stdin.',
  };
}

/** Without Helm there is no login, and the renderer says that Helm is missing. */
async function helmSetting(name: string): Promise<string | undefined> {
  const answer = await unlessMissing(run('helm', ['env', name])).catch(() => {
    throw new InputError('Helm does not tell where it keeps its logins. Run `helm env` to see why.');
  });
  return answer?.stdout.trim();
}

async function repositoryLogin(file: string | undefined, repository: URL): Promise<Login | undefined> {
  const isIt = (url: string) => URL.canParse(url) && new URL(url.replace(/\/*$/, '/')).href === repository.href;
  const logins = (await read(file, readYaml, repositoriesFile))?.repositories.filter(({ url }) => isIt(url));
  return logins?.map(({ username, password }) => basic(username, password)).find(Boolean);
}

async function registryLogin(file: string | undefined, host: string): Promise<Login | undefined> {
  const { auths, credHelpers, credsStore } = (await read(file, JSON.parse, dockerFile)) ?? {};
  const server = /^(registry-1\.|index\.)?docker\.io$/.test(host) ? 'https://index.docker.io/v1/' : host;
  const helper = credHelpers?.[server] || credsStore;
  if (helper) return askHelper(`docker-credential-${helper}`, server);
  const hostIn = (key: string) => key.replace(/^https?:\/\//, '').split('/')[0];
  const entry = auths?.[server] ?? Object.entries(auths ?? {}).find(([key]) => hostIn(key) === host)?.[1];
  return entry?.auth ? { authorization: `Basic ${entry.auth}` } : basic(entry?.username, entry?.password);
}

/** No error repeats what the helper printed, which can be the secret. */
async function askHelper(program: string, server: string): Promise<Login | undefined> {
  const running = run(program, ['get']);
  running.child.stdin?.on('error', () => undefined).end(server);
  try {
    const { Username, Secret } = helperAnswer.parse(JSON.parse((await running).stdout));
    return basic(Username, Secret);
  } catch (error) {
    if (error instanceof Error && 'stdout' in error && /credentials not found/.test(String(error.stdout)))
      return undefined;
    throw new InputError(`${program} gave no login for ${server}. Check that it is on PATH and that it works.`);
  }
}

async function read<Schema extends z.ZodType>(
  file: string | undefined,
  parse: (text: string) => unknown,
  schema: Schema,
) {
  const content = file && (await unlessMissing(readFile(file, 'utf8')));
  try {
    return content?.trim() ? schema.parse(parse(content.trim())) : undefined;
  } catch {
    throw new InputError(`Lockstep cannot read the logins in ${file}. Correct or delete that file, and log in again.`);
  }
}

function basic(user?: string | null, password?: string | null): Login | undefined {
  if (!user || !password) return undefined;
  return { authorization: `Basic ${Buffer.from(`${user}:${password}`).toString('base64')}` };
}
