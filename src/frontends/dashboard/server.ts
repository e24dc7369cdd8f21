import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { dirname, join } from 'node:path';
import { invalid } from '../../contract/errors.js';
import { messageOf } from '../../util/errors.js';
import { load } from '../../util/files/paths.js';
import { Actions, type OpenRuntime } from './actions.js';
import { requireOwnOrigin, requireToken, SAFETY_HEADERS } from './guard.js';
import { sendFailure } from './http.js';
import { answer, type Services } from './routes.js';
import { Views } from './views.js';
import { Visitors } from './visitors.js';

export interface DashboardOptions extends Pick<Services, 'resume'> {
  folder: string;
  port?: number;
  openRuntime: OpenRuntime;
}

export interface Dashboard {
  origin: string;
  token: string;
  /** The address to open. The token is in its fragment, which a browser sends to no server. */
  link(run?: string): string;
  /** Open pages are first given the final state. */
  close(): Promise<void>;
}

/** They are the same for everyone and hold no data, so they need no token. */
const ASSETS = new Map([
  ['/', ['index.html', 'text/html']],
  ['/main.js', ['main.js', 'text/javascript']],
  ['/main.css', ['main.css', 'text/css']],
  ['/icon.svg', ['icon.svg', 'image/svg+xml']],
  ['/licenses.txt', ['licenses.txt', 'text/plain']],
] as [path: string, [file: string, type: string]][]);

export async function serveDashboard({ folder, port = 0, openRuntime, resume }: DashboardOptions): Promise<Dashboard> {
  const token = randomBytes(18).toString('base64url');
  const views = new Views(folder);
  const actions = new Actions(openRuntime);
  const closing = new AbortController();
  const services = { views, actions, resume, closing: closing.signal };
  const visitors = new Visitors();

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    for (const [name, value] of Object.entries(SAFETY_HEADERS)) response.setHeader(name, value);
    requireOwnOrigin(request);
    const url = new URL(`http://localhost${request.url}`);
    const asset = request.method === 'GET' && ASSETS.get(url.pathname);
    if (asset) return sendAsset(response, ...asset);
    requireToken(request, token);
    await answer(services, url, request, response);
  }

  const server = createServer((request, response) => {
    visitors.add(serve(request, response).catch((error) => sendFailure(response, error)));
  });
  await once(server.listen(port, '127.0.0.1'), 'listening').catch((error) => {
    throw invalid(`The dashboard cannot listen (${messageOf(error)}). Choose another port.`);
  });
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    origin,
    token,
    link: (run) => `${origin}/#token=${token}${run ? `&run=${run}` : ''}`,
    async close() {
      try {
        await actions.close();
        closing.abort();
        await visitors.gone();
      } finally {
        server.close().closeAllConnections();
        await visitors.served();
        await views.close();
      }
    },
  };
}

async function sendAsset(response: ServerResponse, file: string, type: string): Promise<void> {
  const built = dirname(load.resolve('#built/src/frontends/dashboard/page/main'));
  const content = await readFile(join(built, file));
  response.writeHead(200, { 'content-type': `${type}; charset=utf-8` }).end(content);
}
