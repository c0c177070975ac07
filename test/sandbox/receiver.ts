import { createServer, type IncomingHttpHeaders } from 'node:http';
import { text } from 'node:stream/consumers';
import { listen } from './loopback.ts';

/** Stands in for Slack, or for any other address that takes notifications. */
export async function startReceiver() {
  const server = createServer(async (request, response) => {
    receiver.requests.push({ headers: request.headers, body: await text(request) });
    if (receiver.answer) response.writeHead(receiver.answer.status, receiver.answer.headers).end('ok');
  });
  const { host, stop } = await listen(server);
  const receiver = {
    url: `http://${host}`,
    requests: [] as { headers: IncomingHttpHeaders; body: string }[],
    /** Without one, it never answers. */
    answer: { status: 200 } as { status: number; headers?: Record<string, string> } | undefined,
    stop,
  };
  return receiver;
}
