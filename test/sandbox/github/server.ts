import { createServer, type IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';
import { stringify } from 'lossless-json';
import { listen } from '../loopback.ts';
import { API_PREFIX, answerApi } from './api.ts';
import type { Reply } from './route.ts';
import type { Traffic } from './traffic.ts';
import { answerWeb } from './web.ts';
import { Refusal, serverTime, type World } from './world.ts';

/** Listens on a free loopback port, and writes its addresses into the world. */
export async function serve(world: World, traffic: Traffic) {
  const server = createServer(async (request, response) => {
    const body = await text(request).catch(() => undefined);
    if (body === undefined) return;
    const { status = 200, headers, json, bytes } = await answer(world, traffic, request, body);
    const contentType = json === undefined ? {} : { 'content-type': 'application/json; charset=utf-8' };
    const date = new Date(serverTime(world)).toUTCString();
    response.writeHead(status, { date, ...contentType, ...headers }).end(bytes ?? stringify(json, null, 2));
  });
  // Closing an idle connection would race with a client that reuses it.
  server.keepAliveTimeout = 0;
  const listening = await listen(server);
  world.webUrl = `http://${listening.host}`;
  world.apiUrl = world.webUrl + API_PREFIX;
  return listening;
}

async function answer(world: World, traffic: Traffic, request: IncomingMessage, text: string): Promise<Reply> {
  const { method, headers } = request;
  try {
    const incoming = { method, headers, text, url: new URL(world.webUrl + request.url) };
    if (request.url.startsWith('/api/')) return answerApi(world, traffic, incoming);
    return await answerWeb(world, incoming);
  } catch (error) {
    if (error instanceof Refusal) return { status: error.status, json: { message: error.message } };
    world.violations.push(`${method} ${request.url} broke the stand-in: ${error.stack}`);
    return { status: 500, json: { message: error.message } };
  }
}
