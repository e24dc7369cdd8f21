import { gzipSync } from 'node:zlib';
import { beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import type { NetworkUse } from '../../../src/contract/network.js';
import { Web } from '../../../src/workspace/network/web.js';
import { type FetchingChild, webFetch } from '../../../src/workspace/tools/web-fetch.js';
import { TestClock } from '../../support/clock.js';
import { PDF, PNG } from '../../support/media.js';
import { eventually } from '../../support/script.js';
import { redirect, startSite, startUsersProxy } from '../../support/sites.js';

vi.mock('node:dns/promises', () => import('../../support/dns.js'));

beforeEach(() => {
  for (const name of ['http_proxy', 'https_proxy', 'no_proxy'])
    for (const each of [name, name.toUpperCase()]) vi.stubEnv(each, '');
});

function open(...hosts: string[]) {
  const clock = new TestClock();
  const web = new Web(clock);
  onTestFinished(() => web.close());
  const uses: NetworkUse[] = [];
  const child = {
    run: 'run',
    id: 'child',
    hosts,
    signal: new AbortController().signal,
    report: (use) => uses.push(use),
  };
  const fetch = (url: string, more: Partial<FetchingChild> = {}, args = {}) =>
    webFetch({ url, ...args }, { ...child, ...more }, web);
  const refused = () => uses.flatMap((use) => (use.type === 'refused' ? use.host : []));
  return { clock, uses, fetch, refused };
}

test('it gives HTML as Markdown, in its own encoding, and says where a redirect led', async () => {
  const site = await startSite(({ url }, response) => {
    if (url === '/') return redirect(response, '/menu');
    response.setHeader('content-type', 'text/html');
    response.end(Buffer.from('<meta charset=windows-1252><h1>Caf\xe9 \x80</h1>', 'latin1'));
  });
  const { fetch, uses } = open(site.host);
  expect(await fetch(`${site.url}#part`)).toEqual({ content: `[${site.url}/menu]\n1\t# Café €` });
  expect(uses).toMatchObject([{ type: 'fetched', url: `${site.url}/`, page: `${site.url}/menu` }]);
});

test('it shows images and PDFs, and no other bytes', async () => {
  const bodies = { '/a': PNG, '/b': PDF, '/c': Buffer.alloc(9) };
  const site = await startSite(({ url }, response) => void response.end(bodies[url]));
  const { fetch } = open(site.host);
  expect((await fetch(`${site.url}/a`)).media).toEqual([
    { type: 'image', mediaType: 'image/png', data: PNG.toString('base64') },
  ]);
  expect((await fetch(`${site.url}/b`)).media).toMatchObject([{ type: 'document' }]);
  await expect(fetch(`${site.url}/c`)).rejects.toThrow('neither text, an image nor a PDF');
});

test.each([undefined, 10_000])(
  'one long line can be read to its end from one download, in results of %s bytes',
  async (maxBytes) => {
    const json = JSON.stringify(Array.from({ length: 9000 }, (_, n) => `é😀 ${n}`));
    const site = await startSite(
      (_, response) => void response.writeHead(200, { 'content-type': 'application/json' }).end(json),
    );
    const { fetch, clock } = open(site.host);
    let read = '';
    for (let offset = 1; offset; clock.advance(600_000)) {
      const { content } = await fetch(site.url, { maxBytes }, { offset });
      expect(maxBytes ? Buffer.byteLength(content) : content.length).toBeLessThan(maxBytes ?? 40_200);
      read += content.match(/(?<=^\d+\t).*/gm)?.join('');
      offset = Number(/Go on with offset (\d+)/.exec(content)?.[1]);
    }
    expect(read).toBe(json);
    expect(site.requests).toHaveLength(1);
  },
);

test('a local server that is not named is not reached: not by *, another spelling, a redirect or a DNS answer', async () => {
  const other = await startSite();
  const site = await startSite((_, response) => redirect(response, other.url));
  const { fetch, refused } = open('*', 'inside.test', site.host);
  const hosts = ['localhost', '127.0.0.1', '0x7f.1', '[::ffff:127.0.0.1]', 'LOCALHOST.', 'inside.test'];
  for (const url of [site.url, ...hosts.map((host) => `http://${host}:${other.port}`)])
    await expect(fetch(url)).rejects.toThrow(/^Denied: .*--network/);
  expect(other.requests).toEqual([]);
  expect(new Set(refused())).toEqual(new Set([other.host, `127.0.0.1:${other.port}`, `[::ffff:7f00:1]:${other.port}`]));
});

test('a name may lead to an address that is named too', async () => {
  const site = await startSite(({ headers }) => headers.host);
  const { content } = await open('inside.test', site.host).fetch(`http://inside.test:${site.port}`);
  expect(content).toContain(`1\tinside.test:${site.port}`);
});

test('it has limits of redirects, of unpacked size and of time, and takes only web addresses', async () => {
  const bomb = gzipSync(Buffer.alloc(21 * 2 ** 20, 'a'));
  const site = await startSite(({ url }, response) => {
    if (url === '/loop') redirect(response, '/loop');
    if (url === '/file') redirect(response, 'file:///nothing');
    if (url === '/bomb') response.writeHead(200, { 'content-encoding': 'gzip' }).end(bomb);
    if (url === '/gone') response.writeHead(404).end('Not here');
    if (url === '/slow') response.write('a');
  });
  const { fetch, clock } = open(site.host);
  await expect(fetch(`${site.url}/loop`)).rejects.toThrow('more than 10 times');
  await expect(fetch(`${site.url}/file`)).rejects.toThrow('Only an http');
  await expect(fetch(`${site.url}/bomb`)).rejects.toThrow('larger than 20 MB');
  await expect(fetch(`${site.url}/gone`)).rejects.toThrow('404 Not Found');
  await expect(fetch(`http://me:x@${site.host}`)).rejects.toThrow('with a user or a password');
  const slow = fetch(`${site.url}/slow`);
  await eventually(() => expect(site.requests).toContain('/slow'));
  clock.advance(30_000);
  await expect(slow).rejects.toThrow('more than 30s');
});

test('siblings share a page, but not with another run, a narrower list, a second look or after five minutes', async () => {
  const site = await startSite(() => `v${site.requests.length}`);
  const { fetch, clock } = open(site.host);
  const version = async (more) => (await fetch(site.url, more)).content.at(-1);
  expect(await Promise.all(['a', 'b', 'c'].map((id) => version({ id })))).toEqual(['1', '1', '1']);
  expect([await version({ id: 'd' }), await version({ id: 'd' }), await version({ run: 'next' })]).toEqual([
    '1',
    '2',
    '3',
  ]);
  await expect(version({ id: 'e', hosts: ['a.test'] })).rejects.toThrow('Denied');
  clock.advance(300_000);
  expect(await version({ id: 'f' })).toBe('4');
});

test("a child that is stopped does not take its sibling's page with it", async () => {
  const held: ((html: string) => void)[] = [];
  const site = await startSite(() => new Promise((resolve) => held.push(resolve)));
  const { fetch } = open(site.host);
  const stop = new AbortController();
  const [first, second] = [fetch(site.url, { signal: stop.signal }), fetch(site.url, { id: 'sibling' })];
  await eventually(() => expect(held).toHaveLength(1));
  stop.abort();
  await expect(first).rejects.toThrow('Stopped');
  held[0]?.('late');
  expect((await second).content).toContain('late');
});

test('a host gets four requests at once', async () => {
  const held: (() => void)[] = [];
  let most = 0;
  const site = await startSite(
    () =>
      new Promise((resolve) => {
        most = Math.max(
          most,
          held.push(() => resolve('page')),
        );
      }),
  );
  const { fetch } = open(site.host);
  const all = Promise.all(Array.from({ length: 12 }, (_, n) => fetch(`${site.url}/${n}`)));
  for (let left = 12; left > 0; left--) {
    await eventually(() => expect(held.length).toBeGreaterThanOrEqual(Math.min(4, left)));
    held.shift()?.();
  }
  expect(await all).toHaveLength(12);
  expect(most).toBe(4);
});

test("it goes through the user's proxy, except to loopback, and not to a name that leads inside", async () => {
  const [proxy, site] = [await startUsersProxy(), await startSite()];
  vi.stubEnv('HTTP_PROXY', proxy.address);
  const { fetch } = open('*', site.host);
  expect((await fetch('http://a.test/x')).content).toContain('proxied http://a.test/x');
  await expect(fetch('b.test')).rejects.toThrow(/^https:\/\/b.test\/ could not be fetched(?!.*password)/);
  await expect(fetch('http://inside.test')).rejects.toThrow('leads to 127.0.0.1:80');
  await fetch(site.url);
  expect(proxy.requests).toEqual(['http://a.test/x', 'b.test:443']);
  expect(proxy.logins).toEqual(Array(2).fill(`Basic ${btoa('me:proxy-password')}`));

  vi.stubEnv('HTTP_PROXY', `socks5://127.0.0.1:${proxy.port}`);
  await expect(fetch('http://a.test/y')).rejects.toThrow('HTTP_PROXY names a SOCKS proxy');
});
