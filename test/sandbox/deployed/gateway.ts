import { createServer, type IncomingMessage, request } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { awsCredentials } from '../environment.ts';
import { listen } from '../loopback.ts';
import { accessesOf, type Call, signerOf } from './calls.ts';
import type { Eks } from './eks.ts';
import type { Access } from './iam.ts';
import type { Endpoints } from './resources.ts';

const largestPayload = 6 * 1024 * 1024;

interface Options {
  endpoints: Endpoints;
  eks: Eks;
  invoke(functionName: string, event: unknown): Promise<unknown>;
  /** Told of whatever went wrong in the gateway itself. */
  problems: string[];
}

interface Answer {
  status: number;
  headers?: object;
  body: string | Buffer;
}

/** All of AWS as one function sees it. It notes the rights that each call needs, and passes the call on. */
export async function startGateway({ endpoints, eks, invoke, problems }: Options) {
  const accesses: Access[] = [];
  /** By receipt: for how many seconds the function last had a message hidden. */
  const hidden = new Map<string, number>();

  async function answer(call: Call): Promise<Answer> {
    const { service, accessKeyId } = signerOf(call);
    // A call with an assumed role's keys is for that role's policy to judge.
    if (accessKeyId === awsCredentials.accessKeyId) accesses.push(...accessesOf(call));
    if (service === 'lambda') return invocation(call);

    const passed = await forward(endpoints[service] ?? endpoints.moto, call);
    if (passed.status === 200 && call.headers['x-amz-target'] === 'AmazonSQS.ChangeMessageVisibility') {
      const { ReceiptHandle, VisibilityTimeout } = JSON.parse(call.body.toString());
      hidden.set(ReceiptHandle, VisibilityTimeout);
    }
    if (service === 'sts') eks.learnKeys(passed.body.toString());
    if (service !== 'eks' || passed.status !== 200) return passed;
    // moto makes up an address under amazonaws.com, which nothing here may dial.
    const { cluster } = JSON.parse(passed.body.toString());
    return { status: 200, body: JSON.stringify({ cluster: { ...cluster, ...eks.addressOf(cluster.name) } }) };
  }

  async function invocation({ url, body }: Call): Promise<Answer> {
    const fitting = (payload: string) => {
      if (payload.length > largestPayload) throw new Error(`A payload of ${payload.length} bytes is too large.`);
      return payload;
    };
    try {
      const result = await invoke(url.pathname.split('/')[3], JSON.parse(fitting(body.toString())));
      return { status: 200, body: fitting(JSON.stringify(result)) };
    } catch (error) {
      const headers = { 'x-amz-function-error': 'Unhandled' };
      return { status: 200, headers, body: JSON.stringify({ errorMessage: String(error) }) };
    }
  }

  const server = createServer({ keepAliveTimeout: 0 }, async (incoming, response) => {
    try {
      const url = new URL(incoming.url, 'http://gateway');
      const call = { method: incoming.method, url, headers: incoming.headers, body: await buffer(incoming) };
      const { status, headers, body } = await answer(call);
      response.writeHead(status, { ...headers }).end(body);
    } catch (error) {
      problems.push(String(error));
      response.writeHead(500).end();
    }
  });
  const { host, stop } = await listen(server);
  return { url: `http://${host}`, accesses, hidden, stop };
}

/** The Host header goes along unchanged, because it is signed. */
async function forward(target: string, { method, url, headers, body }: Call): Promise<Answer> {
  const answer = await new Promise<IncomingMessage>((resolve, reject) => {
    request(target + url.pathname + url.search, { method, headers, agent: false }, resolve)
      .on('error', reject)
      .end(body);
  });
  return { status: answer.statusCode, headers: answer.headers, body: await buffer(answer) };
}
