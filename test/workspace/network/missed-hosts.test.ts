import { expect, test } from 'vitest';
import { hostsMissedIn } from '../../../src/workspace/network/missed-hosts.js';
import { startSite } from '../../support/sites.js';

test.each([
  'curl: (6) Could not resolve host: a.test',
  "fatal: unable to access 'https://a.test/a.git/': Could not resolve host: a.test",
  'npm error request to https://a.test/tiny failed, reason: getaddrinfo EAI_AGAIN a.test',
  'Get "https://a.test/list": dial tcp: lookup a.test: no such host',
  "HTTPSConnectionPool(host='a.test', port=443): Max retries exceeded",
  'java.net.UnknownHostException: A.test',
])('with no list, the host is found in: %s', async (output) => {
  expect(await hostsMissedIn(output, [])).toEqual(['a.test']);
  expect(await hostsMissedIn(output, ['localhost'])).toEqual([]);
});

test.each([
  'curl: (7) Failed to connect to localhost port PORT after 0 ms',
  'psql: error: connection to server at "localhost" (127.0.0.1), port PORT failed: Connection refused',
  'Could not connect to Redis at 127.0.0.1:PORT: Connection refused',
  'Error: connect ECONNREFUSED ::1:PORT',
])('a port counts only if the user has a server there that the list lacks: %s', async (message) => {
  const { port, host, server } = await startSite();
  const output = message.replace('PORT', String(port));
  expect([await hostsMissedIn(output, ['*']), await hostsMissedIn(output, [host])]).toEqual([[host], []]);
  await new Promise((resolve) => server.close(resolve));
  expect(await hostsMissedIn(output, [])).toEqual([]);
});
