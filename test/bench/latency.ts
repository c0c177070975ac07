import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { loopback } from '../sandbox/loopback.ts';

/** A TCP relay that makes a server as far away as a real one. TLS passes through, so its handshakes are delayed too. */
export async function startDelay(server: string, roundTripMs: number) {
  const sockets = new Set<Socket>();

  function relay(from: Socket, to: Socket) {
    sockets.add(from);
    from.on('data', (chunk) => setTimeout(() => to.write(chunk), roundTripMs / 2));
    from.on('close', () => setTimeout(() => sockets.delete(from) && to.destroySoon(), roundTripMs / 2));
    from.on('error', () => {});
  }

  const listener = createServer({ noDelay: true }, (client) => {
    // TCP's own handshake is one round trip, which loopback would answer at once.
    client.on('error', () => {});
    setTimeout(() => {
      const upstream = connect({ host: loopback, port: Number(new URL(server).port), noDelay: true });
      relay(client, upstream);
      relay(upstream, client);
    }, roundTripMs);
  });
  await once(listener.listen(0, loopback), 'listening');
  return {
    url: `https://${loopback}:${(listener.address() as AddressInfo).port}`,
    async stop() {
      for (const socket of sockets) socket.destroy();
      await once(listener.close(), 'close');
    },
  };
}
