import { once } from 'node:events';
import { createServer as createHttpServer, request } from 'node:http';
import { type AddressInfo, connect, createServer, type Server, type Socket } from 'node:net';
import { pipeline } from 'node:stream';
import { loopback } from './loopback.ts';

// Both proxies lead every host to loopback. So a name such as sandbox.test can be reached only through them.

/** `seen` has a line for each tunnel and each forwarded request. */
export function startHttpProxy() {
  const seen: { line: string; login?: string }[] = [];
  const server = createHttpServer((incoming, response) => {
    const { method, url = '', headers } = incoming;
    seen.push({ line: `${method} ${url}`, login: headers['proxy-authorization'] });
    const { port, pathname, search } = new URL(url);
    const onward = request({ host: loopback, port, path: pathname + search, method, headers, agent: false }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode ?? 502, answer.headers)),
    );
    pipeline(incoming, onward, () => {});
  }).on('connect', ({ url, headers }, client: Socket) => {
    seen.push({ line: `CONNECT ${url}`, login: headers['proxy-authorization'] });
    tunnel(client, Number(url?.split(':').at(-1)), 'HTTP/1.1 200 OK\r\n\r\n');
  });
  return serve(server, 'http', seen);
}

/** SOCKS 5 without a login. `seen` has a line for each tunnel. */
export function startSocksProxy() {
  const seen: { line: string }[] = [];
  const server = createServer((client) =>
    client.once('data', () => {
      client.write(Buffer.from([5, 0]));
      client.once('data', (asked: Buffer) => {
        const host = asked[3] === 3 ? asked.subarray(5, -2).toString() : asked.subarray(4, -2).join('.');
        const port = asked.readUInt16BE(asked.length - 2);
        seen.push({ line: `CONNECT ${host}:${port}` });
        tunnel(client, port, Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
      });
    }),
  );
  return serve(server, 'socks5', seen);
}

function tunnel(client: Socket, port: number, greeting: string | Buffer): void {
  const target = connect(port, loopback, () => client.write(greeting));
  pipeline(client, target, client, () => {});
}

async function serve<Seen>(server: Server, scheme: string, seen: Seen[]) {
  const clients: Socket[] = [];
  server.on('connection', (client) => clients.push(client));
  await once(server.listen(0, loopback), 'listening');
  return {
    url: `${scheme}://${loopback}:${(server.address() as AddressInfo).port}`,
    seen,
    async stop() {
      for (const client of clients) client.destroy();
      await once(server.close(), 'close');
    },
  };
}
