import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmod } from 'node:fs/promises';
import { createServer } from 'node:https';
import { expect, onTestFinished } from 'vitest';
import { kubeconfigText } from '../../sandbox/api.ts';
import { cliPath } from '../../sandbox/cli.ts';
import { test } from '../../sandbox/fixtures.ts';
import { createCertificate, listen } from '../../sandbox/loopback.ts';
import { configMap, yaml } from '../../sandbox/manifests.ts';

const plugin = `#!/bin/sh
token=unasked
case "$KUBERNETES_EXEC_INFO" in *'"interactive":true'*) test -t 0 && printf 'Code: ' >&2 && read token;; esac
echo '{"status": {"token": "'$token'"}}'
`;

// The terminal comes from util-linux's `script`, whose flags differ elsewhere.
test.runIf(process.platform === 'linux').for([
  ['IfAvailable', 'typed'],
  ['Never', 'unasked'],
])(
  'in a terminal, a plugin with interactiveMode %s gives the token "%s"',
  async ([interactiveMode, token], { folder }) => {
    const certificate = await createCertificate();
    const received = new Set();
    const { host, stop } = await listen(
      createServer(certificate, ({ headers }, response) => {
        received.add(headers.authorization);
        response.writeHead(403).end();
      }),
    );
    onTestFinished(stop);
    const config = JSON.parse(kubeconfigText({ server: `https://${host}`, ca: certificate.cert, token: '' }));
    config.users[0].user.exec = { apiVersion: 'client.authentication.k8s.io/v1', command: './plugin', interactiveMode };
    await folder.write({ plugin, config: JSON.stringify(config), 'shop/settings.yaml': yaml(configMap('settings')) });
    await chmod(folder.file('plugin'), 0o755);

    const command = `"${process.execPath}" "${cliPath}" plan shop --kubeconfig config`;
    const terminal = spawn('script', ['-qc', command, '/dev/null'], { cwd: folder.path });
    onTestFinished(() => void terminal.kill());
    terminal.stdout.on('data', (shown) => shown.includes('Code: ') && terminal.stdin.write('typed\n'));
    await once(terminal, 'close');
    expect([...received]).toEqual([`Bearer ${token}`]);
  },
);
