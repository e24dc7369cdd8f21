import { once } from 'node:events';
import { createServer } from 'node:tls';
import { expect, it, onTestFinished, vi } from 'vitest';
import { connect } from '../../../providers/cluster/redis.js';
import { startRedis } from '../../support/cluster.js';

it("signs in as the url's user, with the password from the environment", async () => {
  const password = 'p@ss:100%/é';
  const { port } = await startRedis(() => ['--user', 'fleet', 'on', `>${password}`, '~*', '+@all']);
  vi.stubEnv('FLEET_PASSWORD', password);
  onTestFinished(() => vi.unstubAllEnvs());
  const { redis } = await connect({ url: `redis://fleet@127.0.0.1:${port}`, passwordEnv: 'FLEET_PASSWORD' });
  onTestFinished(() => redis.disconnect());
  expect(await redis.acl('WHOAMI')).toBe('fleet');
});

it.each(['rediss', 'REDISS'])('speaks TLS to a %s:// address, and names the server', async (scheme) => {
  const names = [];
  const server = createServer({
    SNICallback(name, done) {
      names.push(name);
      done(new Error('It has no certificate.'));
    },
  });
  await once(server.listen(0, 'localhost'), 'listening');
  onTestFinished(() => server.close());
  await expect(connect({ url: `${scheme}://localhost:${server.address().port}` })).rejects.toThrow('Cannot use');
  expect(names).toContain('localhost');
});
