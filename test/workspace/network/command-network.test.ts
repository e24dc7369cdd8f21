import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { type AddressInfo, createServer as createTcpServer } from 'node:net';
import { join } from 'node:path';
import { beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import type { NetworkUse } from '../../../src/contract/network.js';
import { startRedis } from '../../support/cluster.js';
import { redirect, startSite, startUsersProxy } from '../../support/sites.js';
import { git, open, project, repository } from '../../support/workspace.js';

vi.mock('node:dns/promises', () => import('../../support/dns.js'));

beforeEach(() => {
  for (const name of ['http_proxy', 'https_proxy', 'no_proxy'])
    for (const each of [name, name.toUpperCase()]) vi.stubEnv(each, '');
});

async function shell(hosts: string[], cwd = project()) {
  const { bash } = await open(cwd);
  const uses: NetworkUse[] = [];
  const network = { hosts, report: (use) => uses.push(use) };
  return { uses, run: async (command: string) => (await bash(command, { network })).content };
}

test('a command reaches the named port, and no other by any way', async () => {
  const other = await startSite();
  const site = await startSite(({ url }, response) => (url === '/' ? 'named' : redirect(response, other.url)));
  const { run, uses } = await shell(['*', 'inside.test', site.host]);
  expect(await run(`curl -sS ${site.url} http://127.0.0.1:${site.port}`)).toBe('namednamed');
  expect(uses).toEqual([{ type: 'connected', host: site.host }]);
  const targets = [other.url, `${site.url}/away`, `http://inside.test:${other.port}`, `http://0x7f.1:${other.port}`];
  const ways = ['', "--noproxy ''", "--noproxy '' --proxytunnel"];
  const output = await run(targets.flatMap((url) => ways.map((way) => `curl -sSL ${way} ${url}`)).join('\n'));
  expect(other.requests).toEqual([]);
  expect(output).toContain(`[Denied: ${other.host}, 127.0.0.1:${other.port} may not be reached.`);
  expect(uses).toContainEqual({ type: 'refused', host: other.host });
});

test('a plain TCP client reaches a named port, and `localhost` alone stands for each that listens', async () => {
  const { port } = new URL((await startRedis()).url);
  expect(await (await shell([`localhost:${port}`])).run(`redis-cli -p ${port} set a 7`)).toBe('OK');
  expect(await (await shell(['localhost'])).run(`redis-cli -p ${port} get a`)).toBe('7');
  expect(await (await shell(['*'])).run(`redis-cli -p ${port} get a`)).toContain('Connection refused');
});

test('a client that has sent all it has still gets the whole answer', async () => {
  const server = createTcpServer({ allowHalfOpen: true }, (socket) => socket.pipe(socket));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const { port } = server.address() as AddressInfo;
  const { run } = await shell([`localhost:${port}`]);
  expect(await run(`head -c 20000000 /dev/zero | socat -t 60 - TCP:127.0.0.1:${port} | wc -c`)).toBe('20000000');
});

test('a slow client gets the whole answer of a server that has closed', async () => {
  const server = createTcpServer((socket) => socket.end(Buffer.alloc(5e6)));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const { port } = server.address() as AddressInfo;
  const { run } = await shell([`localhost:${port}`]);
  const read = `let n = 0; const s = net.connect(${port}).on('end', () => console.log(n)).on('data', (d) => { n += d.length; s.pause(); setTimeout(() => s.resume(), 5) })`;
  expect(await run(`node -e "${read}"`)).toBe('5000000');
});

test('an answer that is no valid HTTP fails its request, and nothing else', async () => {
  const server = createTcpServer((socket) => socket.once('data', () => socket.end('HTTP/1.1 099 Odd\r\n\r\n')));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const host = `localhost:${(server.address() as AddressInfo).port}`;
  expect(await (await shell([host])).run(`curl -sS --noproxy '' http://${host}`)).toContain('Empty reply');
});

test('a command still uses servers of its own, and does not wait for the relay', async () => {
  const serve = "http.createServer((_, r) => r.end('own', process.exit)).listen(3000, () => console.log())";
  const { run } = await shell(['a.test']);
  expect(await run(`node -e "${serve}" | { read; curl -sS localhost:3000; }; wait`)).toBe('own');
});

test("npm and git work unchanged over TLS, through the user's proxy and with the user's certificates", async () => {
  const folder = project({
    'package/package.json': '{"name":"tiny","version":"1.0.0"}',
    'package/index.js': 'module.exports = 42',
  });
  const inFolder = (command: string) => execFileSync('sh', ['-c', command], { cwd: folder, stdio: 'pipe' });
  inFolder(
    'openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=a -addext subjectAltName=DNS:packages.test',
  );
  inFolder(`tar czf tiny.tgz package && git clone --bare ${repository({ 'a.txt': 'cloned' })} a.git`);
  git(join(folder, 'a.git'), 'update-server-info');
  const version = { name: 'tiny', version: '1.0.0', dist: { tarball: 'https://packages.test/tiny.tgz' } };
  const listing = JSON.stringify({ name: 'tiny', 'dist-tags': { latest: '1.0.0' }, versions: { '1.0.0': version } });
  const read = (name: string) => readFileSync(join(folder, name));
  const server = createServer({ key: read('key'), cert: read('cert') }, ({ url = '' }, response) => {
    try {
      response.end(url === '/tiny' ? listing : read(url.replace(/\?.*/, '')));
    } catch {
      response.writeHead(404).end();
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const proxy = await startUsersProxy((server.address() as AddressInfo).port);
  vi.stubEnv('HTTPS_PROXY', proxy.address);
  for (const name of ['NODE_EXTRA_CA_CERTS', 'GIT_SSL_CAINFO']) vi.stubEnv(name, join(folder, 'cert'));

  const { run } = await shell(
    ['packages.test'],
    project({
      'package.json': '{}',
      '.npmrc': `registry=https://packages.test\naudit=false\nfetch-retries=0\ncafile=${join(folder, 'cert')}`,
    }),
  );
  expect(await run(`npm install --silent tiny && node -p "require('tiny')"`)).toBe('42');
  expect(await run('git clone -q https://packages.test/a.git /tmp/a && cat /tmp/a/a.txt')).toBe('cloned');
  expect(await run('curl -sS https://other.test; env; cat /proc/*/environ')).toMatch(
    /^(?!.*proxy-password).*Denied: other.test may/s,
  );
  expect(new Set(proxy.requests)).toEqual(new Set(['packages.test:443']));
  expect(new Set(proxy.logins)).toEqual(new Set([`Basic ${btoa('me:proxy-password')}`]));
});
