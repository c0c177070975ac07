import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { isatty } from 'node:tty';
import * as z from 'zod';
import { messageOf, TransientError } from '../../model/errors.ts';
import type { ClusterEntry, ExecPlugin, UserEntry } from '../cluster/kubeconfig-format.ts';
import { hasCode } from './files.ts';
import { withTerminal } from './prompts.ts';

/** Long enough for a person to sign in with a browser. */
const timeoutMs = 5 * 60_000;

const base64 = z.string().transform((pem) => Buffer.from(pem).toString('base64'));
const execCredential = z.object({
  status: z
    .object({
      token: z.string().nullish(),
      clientCertificateData: base64.nullish(),
      clientKeyData: base64.nullish(),
      expirationTimestamp: z.string().transform(Date.parse).pipe(z.number()).nullish(),
    })
    .refine((status) => status.token || (status.clientCertificateData && status.clientKeyData)),
});

interface Issued {
  user: UserEntry;
  expiresAt?: number;
}

export function runExecPlugin(plugin: ExecPlugin, cluster: ClusterEntry, mayPrompt: boolean): Promise<Issued> {
  const interactive = mayPrompt && plugin.interactiveMode !== 'Never' && isatty(0);
  return interactive ? withTerminal(() => run(plugin, cluster, true)) : run(plugin, cluster, false);
}

async function run(plugin: ExecPlugin, cluster: ClusterEntry, interactive: boolean): Promise<Issued> {
  const failure = (what: string) => new TransientError(`The kubeconfig's credential plugin ${plugin.command} ${what}`);
  const child = spawn(plugin.command, plugin.args ?? [], {
    env: {
      ...process.env,
      ...Object.fromEntries((plugin.env ?? []).map(({ name, value }) => [name, value])),
      KUBERNETES_EXEC_INFO: JSON.stringify(execInfo(plugin, cluster, interactive)),
    },
    stdio: [interactive ? 'inherit' : 'ignore', 'pipe', 'pipe'],
    signal: AbortSignal.timeout(timeoutMs),
  });
  // A plugin may print a question, or a link to sign in at, and wait.
  if (interactive || process.stderr.isTTY) child.stderr.on('data', (chunk) => process.stderr.write(chunk));

  const finished = Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  const [output, complaint, [status]] = await finished.catch((error) => {
    if (hasCode(error, 'ENOENT'))
      throw failure(`was not found. ${plugin.installHint ?? 'Install it, or correct PATH.'}`);
    throw failure(`did not finish: ${messageOf(error)}. Run it by hand to see why.`);
  });
  if (status !== 0) throw failure(`failed. Sign in again, or run it by hand to see why.\n${complaint}`.trim());

  try {
    const { status } = execCredential.parse(JSON.parse(output));
    const user = {
      token: status.token ?? undefined,
      ...(status.clientCertificateData && { 'client-certificate-data': status.clientCertificateData }),
      ...(status.clientKeyData && { 'client-key-data': status.clientKeyData }),
    };
    return { user, expiresAt: status.expirationTimestamp ?? undefined };
  } catch {
    // The output may hold a token, and a parser's error would quote it.
    throw failure('printed no ExecCredential with a token or a certificate. Run it by hand to see what it prints.');
  }
}

function execInfo(
  { apiVersion, provideClusterInfo }: ExecPlugin,
  { extensions, ...cluster }: ClusterEntry,
  interactive: boolean,
) {
  const config = extensions?.find(({ name }) => name === 'client.authentication.k8s.io/exec')?.extension;
  const spec = { interactive, cluster: provideClusterInfo ? { ...cluster, config } : undefined };
  return { apiVersion, kind: 'ExecCredential', spec };
}
