import { homedir } from 'node:os';
import { join } from 'node:path';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { findModel } from '../../src/config/models.js';
import { resolveConfig } from '../../src/config/resolve.js';
import { secretsOf } from '../../src/config/secrets.js';

afterEach(() => vi.unstubAllEnvs());

describe('resolveConfig', () => {
  it('makes paths absolute against cwd, and fills in the folders', () => {
    expect(resolveConfig({ cwd: '/w', tools: ['t.mjs'] })).toMatchObject({
      tools: ['/w/t.mjs'],
      state: '/w/.offshoot',
      stateIsNamed: false,
      agents: ['/w/.claude/agents', join(homedir(), '.claude/agents')],
    });
    expect(resolveConfig({ cwd: '/w', state: 's' })).toMatchObject({ state: '/w/s', stateIsNamed: true });
  });

  it('changes nothing the second time, so a default state folder does not come to count as named', () => {
    const config = resolveConfig({ budget: { timeout: '5m' }, models: { default: { model: 'm' } } });
    expect(resolveConfig(config)).toEqual(config);
  });

  it('accepts a provider that a program has yet to register', () => {
    expect(resolveConfig({ defaultProvider: 'mine' }).defaultProvider).toBe('mine');
  });

  it.each([
    [{ concurrency: 0 }, 'concurrency'],
    [{ providers: { a: { type: 'spawn', model: 'm' } } }, 'Unknown model "m"'],
    [{ providers: { a: { type: 'codex', fallback: ['a'] } } }, 'its own fallback'],
    [{ models: { a: { api: 'ai-sdk', model: 'm' } } }, 'needs a package'],
    [{ mcpServers: { a: {} } }, 'either a command or a url'],
  ])('refuses %j', (input, message) => {
    expect(() => resolveConfig(input as never)).toThrow(
      expect.objectContaining({ code: 'INVALID_REQUEST', message: expect.stringContaining(message) }),
    );
  });
});

describe('secretsOf', () => {
  it('finds keys wherever a config names or holds one, and leaves ordinary values alone', () => {
    vi.stubEnv('MODEL_LOGIN', 'from-variable');
    vi.stubEnv('SHORT', 'none');
    const secrets = secretsOf(
      resolveConfig({
        models: {
          a: { model: 'm', apiKeyEnv: 'MODEL_LOGIN', baseUrl: 'http://u:in-the-url@127.0.0.1/v1?key=in-the-query' },
          b: { model: 'm', apiKeyEnv: 'SHORT' },
        },
        providers: {
          a: { type: 'codex', env: { GH_TOKEN: 'in-the-env', GITHUB_PAT: 'in-a-pat', MODE: 'production' } },
        },
        mcpServers: {
          a: { url: 'http://127.0.0.1', headers: { Authorization: 'Bearer in-a-header' } },
          b: { command: 'x', args: ['--api-key', 'in-the-args'], env: { DB: 'postgres://u:in-a-database@h/d' } },
        },
      }),
    );
    const places = [
      'from-variable',
      'in-the-url',
      'in-the-query',
      'in-the-env',
      'in-a-pat',
      'in-a-header',
      'in-the-args',
      'in-a-database',
    ];
    expect(secrets).toEqual(expect.arrayContaining(places));
    expect(secrets.filter((secret) => ['production', 'none'].includes(secret))).toEqual([]);
  });
});

describe('findModel', () => {
  const config = resolveConfig({ models: { default: { model: 'qwen3' }, big: { model: 'claude-opus-4-5' } } });

  it.each([
    ['big', 'claude-opus-4-5'],
    ['claude-opus-4-5', 'claude-opus-4-5'],
    ['Opus', 'claude-opus-4-5'],
    ['sonnet', 'qwen3'],
    ['inherit', 'qwen3'],
    ['gpt-5', undefined],
    ['constructor', undefined],
  ])('takes %s for %s', (name, id) => {
    expect(findModel(config, name)?.model).toBe(id);
  });
});

it.each([null, 'offshoot.yaml'])('refuses %j in place of a config', (input) => {
  expect(() => resolveConfig(input)).toThrow('Expected the config as an object.');
});
