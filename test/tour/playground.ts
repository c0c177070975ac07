// What `npm start -- --keep` adds: a shell's worth of access to the sandbox, in place of GitHub's web pages.
import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { dirname } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { resync } from '../../functions/controller/runtime/resync.ts';
import { shellQuoted as quoted } from '../../functions/report/shell.ts';
import { cliPath } from '../sandbox/cli.ts';
import { listen } from '../sandbox/loopback.ts';
import { tool } from '../sandbox/tools.ts';
import { chapter, forTerminal, say } from './narrator.ts';
import type { Stage } from './stage.ts';

const resyncEveryMs = 60_000;
// A rollout that is stuck must not keep anyone from reading the comment that says so.
const longestWaitMs = 30_000;

export async function keepOpen(stage: Stage, signal: AbortSignal): Promise<void> {
  const desk = await openDesk(stage);
  await stage.folder.write({ 'enter.sh': await shellSetup(stage, desk.url) });
  chapter('Your turn');
  say(`The sandbox stays up. In another terminal, with bash or zsh:

  $ . ${quoted(stage.folder.file('enter.sh'))}

That enters a clone of the repository and points kubectl at the sandbox. Push a manifest of your own:

  $ git switch -c hello
  $ kubectl create configmap hello --from-literal=to=world --dry-run=client -o yaml > overlays/staging/hello.yaml
  $ echo '  - hello.yaml' >> overlays/staging/kustomization.yaml
  $ git add . && git commit -m 'Say hello' && git push origin hello

Open the branch's pull request, read its comment, and merge it:

  $ pull-request open
  $ pull-request show
  $ pull-request merge

Look at the cluster, and plan from a terminal. The CLI needs --state to find the service's state:

  $ kubectl get configmap hello -n shop-staging
  $ lockstep plan --state "$STATE"

\`pull-request say '/lockstep help'\` comments. Before your next branch, run \`git switch main && git pull\`.
For drift, change something with kubectl and plan again.

No container really runs. A pod is ready at once, unless its image's tag holds "crash", "missing" or "slow".
Such a rollout fails after its stack's healthTimeout: ten minutes, unless you set fewer seconds in lockstep.yaml.

Ctrl-C here stops everything and deletes the clone.`);

  while (await sleep(resyncEveryMs, true, { signal }).catch(() => false)) await resync(stage.lockstep.services);
  await desk.stop();
}

async function shellSetup({ kubeconfig, aws, lockstep, folder, clone }: Stage, desk: string): Promise<string> {
  const awsEnv = Object.entries(aws.env).map(([name, value]) => `${name}=${quoted(value)}`);
  return `export KUBECONFIG=${quoted(kubeconfig)} KUBECACHEDIR=${quoted(folder.file('cache'))}
export PATH=${quoted(dirname(await tool('kubectl')))}:"$PATH"
STATE=${quoted(lockstep.store.url)}
lockstep() { env -u AWS_PROFILE -u AWS_SESSION_TOKEN ${awsEnv.join(' ')} ${quoted(process.execPath)} ${quoted(cliPath)} "$@"; }
pull-request() { curl -s --fail-with-body --noproxy '*' --data-raw "\${2-}" "${desk}/\${1-}/$(git branch --show-current)"; }
cd ${quoted(clone)}
`;
}

/** Serves the shell's `pull-request` command. */
async function openDesk(stage: Stage) {
  const key = randomUUID();
  const numbers = new Map<string, number>();
  const settles = () =>
    Promise.race([stage.lockstep.settle().then(() => true), sleep(longestWaitMs, false, { ref: false })]);

  async function act(verb: string, branch: string, words: string): Promise<string> {
    if (!['open', 'show', 'say', 'merge'].includes(verb)) throw new Error('Use open, show, say TEXT or merge.');
    if (verb === 'open') numbers.set(branch, await openPullRequest(stage, branch));
    if (!numbers.has(branch)) throw new Error(`${branch} has no pull request. Run: pull-request open`);
    const pull = stage.repo.pullRequest(numbers.get(branch));
    if (verb === 'open') return `Opened #${pull.number}.`;
    if (verb === 'say') await pull.say(words);
    if (verb === 'merge') {
      // As a required check would, this lets the last push be planned first.
      await settles();
      await pull.merge();
    }
    const isSettled = await settles();
    const comments = pull.comments().map(({ body }) => forTerminal(body));
    if (!isSettled) comments.push('Lockstep is still at work. To look again: pull-request show');
    return comments.join(`\n\n${'─'.repeat(60)}\n\n`) || 'There is no comment: the change touches no stack.';
  }

  const server = await listen(
    createServer(async (request, response) => {
      const [, given, verb, ...branch] = request.url.split('/');
      try {
        if (given !== key) throw new Error('Use the pull-request command.');
        response.end(`${await act(verb, branch.join('/'), await text(request))}\n`);
      } catch (error) {
        response.writeHead(400).end(`${error.message}\n`);
      }
    }),
  );
  return { url: `http://${server.host}/${key}`, stop: server.stop };
}

async function openPullRequest({ github, repo }: Stage, head: string): Promise<number> {
  const response = await fetch(`${github.apiUrl}/repos/${repo.fullName}/pulls`, {
    method: 'POST',
    headers: { authorization: `Bearer ${github.tokenOf('writer')}` },
    body: JSON.stringify({ base: 'main', head, title: head }),
  });
  const { number, message } = await response.json();
  if (!response.ok) throw new Error(message);
  return number;
}
