import { afterEach, expect, test, vi } from 'vitest';
import { resolveConfig } from '../../src/config/resolve.js';
import { secretsOf } from '../../src/config/secrets.js';

afterEach(() => vi.unstubAllEnvs());

const agent = (env) => ({ providers: { agent: { type: 'acp', command: 'agent', env } } });

test.each([
  [
    'an address that toolEnv passes',
    { DATABASE_URL: 'postgres://me:swordfish@localhost/db' },
    { toolEnv: ['DATABASE_URL'] },
  ],
  ["a proxy's address", { https_proxy: 'http://me:swordfish@localhost:1' }, {}],
  [
    "a server's argument",
    {},
    { mcpServers: { db: { command: 'db', args: ['postgres://me:swordfish@localhost/db'] } } },
  ],
  ["an agent's config in a variable", {}, agent({ CONFIG: '{ "options": { "apiKey": "swordfish" } }' })],
  [
    "a variable that fills in a server's key",
    { GH: 'swordfish' },
    { mcpServers: { a: { command: 'a', env: { TOKEN: `\${GH}` } } } },
  ],
  ["Codex's own variable", { CODEX_ACCESS_TOKEN: 'swordfish' }, {}],
])('a secret is found in %s', (_, variables, config) => {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  expect(secretsOf(resolveConfig(config))).toContain('swordfish');
});

test.each(['GIT_AUTHOR_NAME', 'MAX_OUTPUT_TOKENS', 'API_KEY_FILE'])('%s is no secret', (name) => {
  expect(secretsOf(resolveConfig(agent({ [name]: 'ordinary words' })))).not.toContain('ordinary words');
});
