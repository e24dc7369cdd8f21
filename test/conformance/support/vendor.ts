// OpenAI and Anthropic as a subscriber's agent finds them: at their own addresses, over TLS. It is a proxy on loopback
// that answers for every host itself, and passes model calls to the mock model.
import { execFileSync } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, type IncomingMessage, request, type ServerResponse } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { NODE } from './agents.js';
import { type Folders, put } from './folders.js';

const HOSTS = ['*.anthropic.com', '*.claude.com', 'claude.ai', 'chatgpt.com', '*.openai.com'];
const HOUR = 3600;

function token(seconds: number) {
  const auth = { chatgpt_plan_type: 'plus', chatgpt_account_id: 'account', chatgpt_user_id: 'user' };
  const claims = {
    email: 'user@example.test',
    exp: Math.floor(Date.now() / 1000) + seconds,
    'https://api.openai.com/auth': auth,
  };
  return [{ alg: 'none' }, claims, 'x']
    .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
    .join('.');
}

/** Signs in to both agents with dummy tokens that expire after this many seconds. */
export function signIn(home: string, seconds = 8 * HOUR) {
  const tokens = {
    id_token: token(HOUR),
    access_token: token(seconds),
    refresh_token: 'first-refresh',
    account_id: 'account',
  };
  put(join(home, '.codex/auth.json'), { auth_mode: 'chatgpt', tokens, last_refresh: new Date().toISOString() });
  const claudeAiOauth = {
    accessToken: 'sk-ant-oat01-dummy',
    refreshToken: 'first-refresh',
    expiresAt: Date.now() + seconds * 1000,
    scopes: ['user:inference', 'user:profile'],
    subscriptionType: 'max',
  };
  put(join(home, '.claude/.credentials.json'), { claudeAiOauth });
}

function makeCertificates(folder: string) {
  const openssl = (name: string, ...more: string[]) => {
    const key = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout ${name}.key -out ${name}.pem -subj /CN=${name}`;
    execFileSync('openssl', [...key.split(' '), ...more], { cwd: folder, stdio: 'ignore' });
  };
  const names = `subjectAltName=${HOSTS.map((host) => `DNS:${host}`)}`;
  openssl('ca');
  openssl('vendor', '-CA', 'ca.pem', '-CAkey', 'ca.key', '-addext', 'basicConstraints=CA:FALSE', '-addext', names);
  return { key: readFileSync(join(folder, 'vendor.key')), cert: readFileSync(join(folder, 'vendor.pem')) };
}

/** The Node that runs the tests may be too old to have zstd. */
const UNZSTD = 'process.stdin.pipe(zlib.createZstdDecompress()).pipe(process.stdout)';

export async function startVendor(modelUrl: string, { root }: Folders) {
  const events = new EventEmitter();
  const vendor = { hosts: new Set<string>(), events, renewal: Promise.resolve() as Promise<unknown> };

  async function answer(incoming: IncomingMessage, response: ServerResponse) {
    const sent = await buffer(incoming);
    const path = new URL(incoming.url ?? '', 'http://vendor').pathname;
    const json = (body: object, status = 200) =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    if (path.endsWith('/oauth/token')) {
      events.emit('renewal');
      await vendor.renewal;
      const access = token(8 * HOUR);
      return json({
        access_token: access,
        id_token: access,
        refresh_token: 'second-refresh',
        scope: 'user:inference user:profile',
        expires_in: 8 * HOUR,
      });
    }
    if (path.endsWith('/accounts/check')) {
      const routing = { workspace_backend_origin: 'https://chatgpt.com', account_routing_override: 'NO_CONSTRAINT' };
      const accounts = [{ id: 'account', plan_type: 'plus', ...routing }];
      return json({ accounts, account_ordering: ['account'], default_account_id: 'account' });
    }
    if (incoming.method !== 'POST' || !/\/(responses|messages)$/.test(path)) return json({}, 404);
    const { host, authorization = '', 'content-encoding': encoding } = incoming.headers;
    const body = encoding === 'zstd' ? execFileSync(NODE, ['-e', UNZSTD], { input: sent }) : sent;
    const headers = { 'x-vendor': host, authorization };
    const call = request(new URL(path, modelUrl), { method: 'POST', headers }, (reply) => {
      response.writeHead(reply.statusCode ?? 500, reply.headers).flushHeaders();
      reply.on('error', () => response.destroy()).pipe(response);
    });
    response.on('close', () => call.destroy());
    call.on('error', () => response.destroy()).end(body);
  }

  const tls = createTlsServer(makeCertificates(root), (...call) => void answer(...call).catch(() => call[1].destroy()));
  tls.on('upgrade', (_, socket) => socket.on('error', () => {}).end('HTTP/1.1 426 No\r\ncontent-length: 0\r\n\r\n'));
  const proxy = createServer().on('connect', ({ url = '' }, socket) => {
    vendor.hosts.add(url);
    socket.on('error', () => {}).write('HTTP/1.1 200 OK\r\n\r\n');
    tls.emit('connection', socket);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void proxy.close());
  const authority = join(root, 'ca.pem');
  const env = {
    HTTPS_PROXY: `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`,
    NO_PROXY: '127.0.0.1',
    NODE_EXTRA_CA_CERTS: authority,
    SSL_CERT_FILE: authority,
  };
  return Object.assign(vendor, { env });
}
