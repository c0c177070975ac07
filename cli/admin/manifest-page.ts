import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { InputError } from '../../functions/model/errors.ts';

// GitHub honours a code for an hour.
const timeoutMs = 3600_000;

interface Flow<App> {
  form(state: string, redirectUrl: string): { action: string; manifest: string };
  /** Gets the address to open in a browser. */
  invite(url: string): void;
  redeem(code: string): Promise<App>;
}

/** Serves the two ends of GitHub's manifest flow on loopback, until one App is made. */
export async function runManifestFlow<App extends { installUrl: string }>(flow: Flow<App>): Promise<App> {
  const state = randomBytes(16).toString('hex');
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  const returned = new Promise<{ code: string; response: ServerResponse }>((resolve, reject) => {
    setTimeout(() => reject(new InputError('No App was made within an hour. Run setup again.')), timeoutMs).unref();
    server.on('request', (request, response) => {
      const query = new URLSearchParams(request.url?.split('?')[1]);
      const code = query.get('code');
      // Any page that the browser has open can send requests here, and could bring the code of its own App.
      if (query.get('state') !== state)
        void show(response, 403, '<p>Open the whole address that lockstep setup printed.');
      else if (code) resolve({ code, response });
      else void show(response, 200, formPage(flow.form(state, `${origin}/`)));
    });
  });
  try {
    flow.invite(`${origin}/?state=${state}`);
    const { code, response } = await returned;
    const app = await flow.redeem(code).catch(async (error) => {
      await show(response, 500, '<p>Setup did not finish. The terminal says why.');
      throw error;
    });
    await show(
      response,
      200,
      `<p>The App is ready. <a href="${quote(app.installUrl)}">Install it on your repositories.</a>`,
    );
    return app;
  } finally {
    server.close();
    server.closeAllConnections();
  }
}

function formPage({ action, manifest }: { action: string; manifest: string }): string {
  return `<form method="post" action="${quote(action)}">
<input type="hidden" name="manifest" value="${quote(manifest)}">
<p>GitHub will ask you to confirm the App's name. Lockstep fills in the rest.
<p><button>Create the App on GitHub</button>
</form>`;
}

async function show(response: ServerResponse, status: number, body: string): Promise<void> {
  if (response.destroyed) return;
  response.writeHead(status, { 'content-type': 'text/html; charset=utf-8', 'referrer-policy': 'no-referrer' });
  response.end(`<!doctype html>\n<title>Lockstep setup</title>\n<h1>Lockstep setup</h1>\n${body}\n`);
  await new Promise((resolve) => response.once('close', resolve));
}

function quote(text: string): string {
  return text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
}
