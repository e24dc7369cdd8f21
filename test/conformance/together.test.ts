import { execFile } from 'node:child_process';
import { dirname, join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { CLI } from '../support/cli.js';
import { startMockModel } from '../support/mock-model.js';
import { PATH, PROGRAMS, versionOf } from './support/agents.js';
import { type Folders, makeFolders, put } from './support/folders.js';
import { open, startModel } from './support/stage.js';
import { claudeCode, codex, EXTERNAL, fork, spawn } from './support/subjects.js';

function offshoot(args: string[], { cwd, home }: Folders, env = {}) {
  return new Promise<{ status: unknown; lines: Record<string, unknown>[] }>((resolve) =>
    execFile(
      process.execPath,
      [CLI, ...args, '--json'],
      { cwd, env: { HOME: home, PATH: home, ...env } },
      (error, out) =>
        resolve({
          status: error?.code ?? 0,
          lines: out
            .split('\n')
            .filter(Boolean)
            .map((line) => JSON.parse(line)),
        }),
    ),
  );
}

test.each([spawn, fork, ...EXTERNAL])('one task file runs on $name by changing only the config', async (subject) => {
  const folders = makeFolders();
  const model = await startMockModel(({ raw }) => (raw.includes('Name a fruit') ? 'Quince.' : 'Leek.'));
  onTestFinished(() => model.close());
  put(
    join(folders.cwd, 'tasks.yaml'),
    '- { label: fruit, prompt: Name a fruit. }\n- { label: vegetable, prompt: Name a vegetable., budget: { maxSteps: 1 } }',
  );
  put(join(folders.root, 'config.json'), {
    models: { default: { model: 'mock', baseUrl: model.url } },
    providers: { chosen: subject.provider(model.url, folders) },
    defaultProvider: 'chosen',
  });
  const { status, lines } = await offshoot(['run', 'tasks.yaml', '--ordered', '--config', '../config.json'], folders);
  expect(lines).toMatchObject([
    { label: 'fruit', provider: 'chosen', diagnostic: null, stopReason: 'completed', output: 'Quince.' },
    { label: 'vegetable', provider: 'chosen', diagnostic: null, stopReason: 'completed', output: 'Leek.' },
  ]);
  expect(status).toBe(0);
});

test('with no config, --provider finds the agent on the PATH, and it uses its own settings', async () => {
  const folders = makeFolders();
  const model = await startModel(['From Claude Code.']);
  const { env } = claudeCode.provider(model.url, folders) as { env: object };
  put(join(folders.home, '.claude/settings.json'), { env });
  const args = ['run', '--prompt', 'Go.', '--provider', 'claude-code'];
  const { lines } = await offshoot(args, folders, { PATH: dirname(PROGRAMS.claude) });
  expect(lines).toMatchObject([{ stopReason: 'completed', output: 'From Claude Code.' }]);
  expect(lines[0]?.usage).toMatchObject({ cost: expect.toSatisfy((cost) => cost > 0) });
});

describe('routing', () => {
  async function mixed(answers, config = {}) {
    const folders = makeFolders();
    const model = await startModel(answers);
    const runtime = await open({
      cwd: folders.cwd,
      models: { default: { model: 'mock', baseUrl: model.url } },
      providers: {
        missing: { type: 'dsh-sdk', env: { PATH: folders.home }, fallback: ['codex', 'spawn'] },
        codex: { ...codex.provider(model.url, folders), fallback: ['spawn'] },
      },
      ...config,
    });
    const run = async (task) => (await runtime.start(undefined, { prompt: 'Go.', ...task })).result;
    return { ...folders, model, runtime, run };
  }
  const outOfQuota = {
    status: 429,
    error: { type: 'insufficient_quota', code: 'insufficient_quota', message: 'No quota' },
  };

  test("a route picks the provider by label, and a task's own provider wins", async () => {
    const { run, model } = await mixed(['a', 'b', 'c'], { routes: [{ label: 'review-*', provider: 'codex' }] });
    for (const task of [{ label: 'review-1' }, { label: 'other' }, { label: 'review-2', provider: 'spawn' }])
      await run(task);
    expect(model.requests.map(({ api }) => api)).toEqual(['responses', 'openai-chat', 'openai-chat']);
  });

  test('fallback moves on from a missing agent and one that is out of quota, and lists the attempts', async () => {
    const { run } = await mixed([outOfQuota, 'From spawn.']);
    expect(await run({ provider: 'missing' })).toMatchObject({
      provider: 'spawn',
      output: 'From spawn.',
      attempts: [
        { provider: 'missing', stopReason: 'error' },
        { provider: 'codex', stopReason: 'error' },
        { provider: 'spawn', stopReason: 'completed' },
      ],
    });
  });

  test('attempts share one budget', async () => {
    const { run } = await mixed([
      { calls: [codex.read('notes.txt')] },
      outOfQuota,
      { calls: [spawn.read('notes.txt')] },
    ]);
    const result = await run({ provider: 'codex', budget: { maxSteps: 3 } });
    expect(result).toMatchObject({ provider: 'spawn', stopReason: 'max-steps', usage: { steps: 3 } });
  });

  test('there is no fallback once a command may have changed files', async () => {
    const { run } = await mixed([{ calls: [codex.shell('touch x')] }, outOfQuota, 'From spawn.'], {
      sandbox: 'workspace-write',
    });
    expect(await run({ provider: 'codex' })).toMatchObject({ provider: 'codex', stopReason: 'error' });
  });

  test('a spawn parent has a Codex child', async () => {
    const args = { description: 'ask Codex', prompt: 'Name a fruit.', provider: 'codex' };
    const { run, runtime } = await mixed([
      { calls: [{ name: 'subagent', args }] },
      'Quince.',
      ({ results }) => `Codex says: ${results}`,
    ]);
    const result = await run({ delegate: true });
    expect(result).toMatchObject({ output: expect.stringMatching(/^Codex says:.*Quince/s), treeUsage: { steps: 3 } });
    expect(await runtime.listChildren(result.id)).toMatchObject([
      { provider: 'codex', depth: 2, stopReason: 'completed' },
    ]);
  });
});

test('doctor gives the version and capabilities of each agent, and calls no model', async () => {
  const folders = makeFolders();
  const model = await startModel([]);
  const providers = Object.fromEntries(EXTERNAL.map((subject) => [subject.name, subject.provider(model.url, folders)]));
  put(join(folders.root, 'config.json'), { providers, defaultProvider: 'codex' });
  const { status, lines } = await offshoot(['doctor', '--config', '../config.json'], folders);
  const packages = [
    '@openai/codex',
    '@anthropic-ai/claude-code',
    'opencode-ai',
    '@google/gemini-cli',
    '@deepseek-ai/dsh',
  ];
  expect(lines.filter(({ name }) => (name as string) in providers)).toMatchObject(
    packages.map((name) => ({
      status: 'ok',
      version: versionOf(name),
      capabilities: expect.arrayContaining(['persona']),
    })),
  );
  expect(status).toBe(0);
  expect(model.requests).toEqual([]);
});

test('doctor says how to sign in to each agent that has no login', async () => {
  const folders = makeFolders();
  const providers = {
    codex: { type: 'codex', command: PROGRAMS.codex, env: { PATH } },
    claude: { type: 'claude-code', command: PROGRAMS.claude, env: { PATH } },
    gemini: { type: 'acp', command: PROGRAMS.gemini, env: { PATH } },
    dsh: { type: 'dsh-sdk', command: PROGRAMS.dsh, env: { PATH } },
  };
  put(join(folders.root, 'config.json'), { providers });
  const { status, lines } = await offshoot(['doctor', '--config', '../config.json'], folders);
  expect(lines.filter(({ name }) => (name as string) in providers)).toMatchObject(
    Object.keys(providers).map((name) => ({
      name,
      status: 'broken',
      problem: expect.stringContaining('has no login'),
    })),
  );
  expect(status).toBe(1);
});
