// The least that a first apply can do: dry-run each object and then write each, 16 at once, from ready-made requests.
import { readFileSync } from 'node:fs';
import { Agent, request } from 'node:https';
import { createSecureContext } from 'node:tls';

const { server, ca, token, requests } = JSON.parse(readFileSync(process.argv[2], 'utf8'));
const agent = new Agent({ keepAlive: true, secureContext: createSecureContext({ ca }) });
const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/apply-patch+yaml' };

function send(url, body) {
  return new Promise((resolve, reject) => {
    request(url, { method: 'PATCH', agent, headers }, (answer) => {
      if (answer.statusCode === 201) answer.resume().on('end', resolve);
      else reject(new Error(`${url} answered ${answer.statusCode}`));
    })
      .on('error', reject)
      .end(body);
  });
}

for (const query of ['&dryRun=All', '']) {
  const unsent = requests.values();
  const work = async () => {
    for (const { path, body } of unsent) await send(`${server}${path}?fieldManager=floor${query}`, body);
  };
  await Promise.all(Array.from({ length: 16 }, work));
}
agent.destroy();
