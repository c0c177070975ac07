import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { Transport } from '../../../functions/adapters/cluster/transport.ts';

async function answerOf(respond) {
  const server = createServer((_, response) => respond(response)).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const transport = new Transport({ server: `http://127.0.0.1:${server.address().port}`, headers: {}, tls: {} });
  onTestFinished(() => {
    transport.close();
    server.close();
  });
  return transport.send({ method: 'GET', url: '/', headers: {} });
}

test('a character that is split over two chunks arrives whole', async () => {
  const bytes = Buffer.from('"€"');
  const answer = await answerOf((response) =>
    response.write(bytes.subarray(0, 2), () => response.end(bytes.subarray(2))),
  );
  expect(answer.body).toBe('"€"');
});

test('an answer that breaks off is an error, and not a shorter answer', async () => {
  const answer = answerOf((response) => response.write('{"items":[]}', () => response.destroy()));
  await expect(answer).rejects.toMatchObject({ code: 'ECONNRESET' });
});
