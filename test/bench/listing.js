// The least that a plan can do: list the objects of each kind, all kinds at once, and parse the answers.
import { readFileSync } from 'node:fs';
import { Agent, get } from 'node:https';
import { text } from 'node:stream/consumers';
import { createSecureContext } from 'node:tls';

const { server, ca, token, paths } = JSON.parse(readFileSync(process.argv[2], 'utf8'));
const agent = new Agent({ keepAlive: true, secureContext: createSecureContext({ ca }) });
const headers = { authorization: `Bearer ${token}` };

async function list(path) {
  const answer = await new Promise((resolve, reject) =>
    get(`${server}${path}`, { agent, headers }, resolve).on('error', reject),
  );
  return JSON.parse(await text(answer)).items;
}

console.log((await Promise.all(paths.map(list))).flat().length);
agent.destroy();
