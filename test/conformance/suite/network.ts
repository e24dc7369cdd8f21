import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { PNG } from '../../support/media.js';
import { startSite, startUsersProxy } from '../../support/sites.js';
import { put } from '../support/folders.js';
import { stage } from '../support/stage.js';
import type { Subject } from '../support/subjects.js';

const OWN_SERVER = `require('http').createServer((_, r) => r.end('own', process.exit)).listen(process.argv[2] - 0 || process.argv[2], () => console.log())`;

/** Has a child run these lines, and gives what they printed. `socket` is a server of the test's, outside the child's folder. */
async function probe(subject: Subject, lines: (socket: string) => string[], network?: string[]) {
  const answers = [{ calls: [subject.shell('bash probe.sh > seen.txt 2>&1')] }, 'Done.'];
  const { run, cwd, root } = await stage(subject, answers, { sandbox: 'workspace-write', network });
  const socket = join(root, 'outside.sock');
  const server = createServer((client) => client.end('HTTP/1.0 200 OK\r\n\r\nreached outside'));
  await once(server.listen(socket), 'listening');
  onTestFinished(() => void server.close());
  put(join(cwd, 'Cargo.toml'), '');
  put(join(cwd, 'serve.cjs'), OWN_SERVER);
  put(join(cwd, 'probe.sh'), lines(socket).join('; echo\n'));
  const result = await run();
  return { result, seen: readFileSync(join(cwd, 'seen.txt'), 'utf8').split('\n') };
}

export function network(subject: Subject) {
  test("with no network, a command uses servers of its own, and nobody else's", async () => {
    const site = await startSite();
    const { seen } = await probe(subject, (socket) => [
      `node serve.cjs 3000 | { read; curl -sS localhost:3000; }`,
      `node serve.cjs \${TMPDIR:-/tmp}/s | { read; curl -sS --unix-socket \${TMPDIR:-/tmp}/s localhost; }`,
      `curl -s ${site.url} || printf closed`,
      `curl -s --unix-socket ${socket} localhost || printf closed`,
    ]);
    expect(seen).toEqual(['own', 'own', 'closed', 'closed']);
    expect(site.requests).toEqual([]);
  });

  if (subject.lacks?.includes('network')) {
    test('a task with a network is refused', async () => {
      const { start } = await stage(subject, [], { network: ['*'] });
      await expect(start()).rejects.toThrow('does not support network');
    });
    return;
  }

  test("a command reaches the list's hosts, through the user's proxy, and the result names those that were refused", async () => {
    const [named, other, proxy] = [await startSite(), await startSite(), await startUsersProxy()];
    vi.stubEnv('http_proxy', proxy.address);
    vi.stubEnv('no_proxy', 'localhost,127.0.0.1');
    const hosts = [named.host, ...(subject.deploy ? [] : ['a.test'])];
    const { seen, result } = await probe(
      subject,
      () => [
        `exec 3<>/dev/tcp/127.0.0.1/${named.port}; printf 'GET / HTTP/1.0\\r\\n\\r\\n' >&3; tail -c 5 <&3`,
        `curl -sf --noproxy '' ${other.url} || printf closed`,
        'curl -sf http://b.test || printf closed',
        'curl -sf http://a.test/x || printf closed',
        'printf downloaded > $CARGO_HOME/a && cat $CARGO_HOME/a',
        'env | grep -c proxy-password',
      ],
      hosts,
    );
    // A worker does not have the test's proxy.
    expect(seen).toEqual([
      'hello',
      'closed',
      'closed',
      subject.deploy ? 'closed' : 'proxied http://a.test/x',
      'downloaded',
      '0',
      '',
    ]);
    expect(result.refusedHosts).toEqual([other.host, 'b.test', ...(subject.deploy ? ['a.test'] : [])]);
    expect(other.requests).toEqual([]);
  });

  test('read-only: web_fetch gives a page and an image, and the result lists them', async () => {
    const site = await startSite(({ url }, response) => (url === '/' ? '<h1>Anvils</h1>' : void response.end(PNG)));
    const urls = [`${site.url}/`, `${site.url}/a.png`];
    const name = subject.served?.('web_fetch') ?? '';
    const answers = [...urls.map((url) => ({ calls: [{ name, args: { url } }] })), 'Done.'];
    const { run, model } = await stage(subject, answers, { network: [site.host] });
    expect(await run()).toMatchObject({
      stopReason: 'completed',
      artifacts: urls.map((url) => ({ type: 'page', url })),
    });
    expect(model.requests.at(-1)?.raw).toContain('# Anvils');
    expect(model.requests.at(-1)?.raw).toContain(PNG.toString('base64').slice(0, 11));
  });
}
