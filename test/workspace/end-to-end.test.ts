import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, mkdirSync, openSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { runtimeOn } from '../../src/compose.js';
import { resolveConfig } from '../../src/config/resolve.js';
import type { ConfigInput } from '../../src/config/schema.js';
import { describeArtifact } from '../../src/contract/result.js';
import type { SubagentResult } from '../../src/index.js';
import { CLI } from '../support/cli.js';
import { TestClock } from '../support/clock.js';
import { type MockAnswer, type MockScript, startMockModel } from '../support/mock-model.js';
import { git, project, repository, write } from '../support/workspace.js';

afterEach(() => vi.unstubAllEnvs());

const use = (name: string, args: object = {}): MockAnswer => ({ calls: [{ name, args }] });
const branchOf = ({ artifacts }: SubagentResult) => artifacts.find((each) => each.type === 'branch')?.name ?? 'none';

async function start({ clock, ...config }: ConfigInput & { clock?: TestClock }, script: MockScript, model = {}) {
  const { url, close, requests } = await startMockModel(script);
  onTestFinished(close);
  const runtime = await runtimeOn(
    resolveConfig({ models: { default: { baseUrl: url, model: 'mock', ...model } }, ...config }),
    { clock },
  );
  onTestFinished(() => runtime.close());
  const run = async (task: Parameters<typeof runtime.start>[1]) => (await runtime.start('spawn', task)).result;
  return { runtime, requests, run };
}

test('twenty children edit in twenty worktrees and run a command, some fail, and every edit merges', async () => {
  const names = Array.from({ length: 20 }, (_, n) => `file${n}.js`);
  const cwd = repository(Object.fromEntries(names.map((name) => [name, 'var answer = 42;\n'])));
  write(cwd, {
    '../tools.mjs': "export default [{ name: 'crash', description: 'Exits', execute: () => process.exit(1) }]",
  });
  const endings: Record<string, string | MockAnswer> = {
    'file1.js': use('crash'),
    'file2.js': { status: 400, error: 'Bad request' },
    'file3.js': use('glob', { pattern: '*' }),
    'file4.js': { finish: 'refusal' },
    'file5.js': { text: 'Thinking', then: 'hang' },
  };
  const killer = new AbortController();
  const config: ConfigInput = { cwd, sandbox: 'workspace-write', concurrency: 20, tools: ['../tools.mjs'] };
  const { runtime } = await start(config, ({ firstPrompt: path, step, results }) => {
    if (step === 0) return use('edit_file', { path, old_string: 'var', new_string: 'const' });
    if (step === 1)
      return use('bash', {
        command: `node --check ${path} && git status --short | tee /tmp/log; cp /tmp/log ${path}.log`,
      });
    if (path === 'file5.js') killer.abort();
    return endings[path] ?? results[0];
  });

  const tasks = names.map((prompt) => ({
    prompt,
    isolation: 'worktree' as const,
    budget: { maxSteps: 4 },
    ...(prompt === 'file5.js' && { signal: killer.signal }),
  }));
  const results: SubagentResult[] = [];
  for await (const result of runtime.fanOut(tasks)) results[Number(result.index)] = result;

  const failures = ['crashed', 'error', 'max-steps', 'refusal', 'aborted'];
  expect(results.map(({ stopReason }) => stopReason)).toEqual([
    'completed',
    ...failures,
    ...Array(14).fill('completed'),
  ]);
  expect(results[0].output).toBe(' M file0.js');
  expect(git(cwd, 'status', '--porcelain')).toBe('');
  await runtime.close();
  expect(readdirSync(join(cwd, '.offshoot/worktrees'))).toEqual([]);
  for (const [index, name] of names.entries()) {
    expect(results[index].artifacts.slice(1)).toEqual([name, `${name}.log`].map((path) => ({ type: 'file', path })));
    git(cwd, 'merge', branchOf(results[index]));
    expect(readFileSync(join(cwd, name), 'utf8')).toBe('const answer = 42;\n');
  }
});

test("a worktree child's own child works in its folder, and a later turn finds the edits of both", async () => {
  const cwd = repository({ '.gitignore': 'ignored' });
  const { runtime } = await start({ cwd, sandbox: 'workspace-write', delegate: true }, ({ prompt, results }) => {
    if (results.length > 0) return results.join();
    if (prompt === 'Look') return use('bash', { command: 'cat ignored below' });
    if (prompt.includes('Write')) return use('write_file', { path: 'below', content: 'child' });
    const delegate = { name: 'subagent', args: { description: 'Writer', prompt: 'Write' } };
    return { calls: [{ name: 'write_file', args: { path: 'ignored', content: 'parent, ' } }, delegate] };
  });
  const { childId, result } = await runtime.startContinuable('spawn', { prompt: 'Begin', isolation: 'worktree' });
  const branch = branchOf(await result);
  const later = await (await runtime.followup(childId, 'Look')).result;
  expect([later.output, branchOf(later)]).toEqual(['parent, child', branch]);
  expect(readdirSync(cwd).sort()).toEqual(['.git', '.gitignore', '.offshoot']);
});

test('by default a child only reads, and never a secret, our store or anything outside', async () => {
  const cwd = project({ '.env': 'SECRET', '../outside': 'SECRET', notes: 'plain' });
  const calls = [
    ...['.env', '../outside', '.offshoot/.gitignore'].map((path) => ({ name: 'read_file', args: { path } })),
    { name: 'write_file', args: { path: 'notes', content: 'changed' } },
    { name: 'bash', args: { command: 'echo changed > notes' } },
    { name: 'grep', args: { pattern: '.' } },
  ];
  const { run, requests } = await start({ cwd }, ({ step }) => (step ? 'Done' : { calls }));
  expect(await run({ prompt: 'Go' })).toMatchObject({ stopReason: 'completed', artifacts: [] });
  expect(requests[0].tools).toEqual(['read_file', 'glob', 'grep']);
  expect(requests[1].results.filter((text) => text.includes('Denied'))).toHaveLength(5);
  expect(requests[1].results.at(-1)).toBe('notes:1:plain');
});

test("the model's key reaches the model, and no command", async () => {
  vi.stubEnv('MOCK_KEY', 'a-dummy-model-key');
  const script: MockScript = ({ step }) => (step ? 'Done' : use('bash', { command: 'env' }));
  const { run, requests } = await start({ cwd: project(), sandbox: 'full-access' }, script, { apiKeyEnv: 'MOCK_KEY' });
  await run({ prompt: 'Go' });
  expect(requests[1].headers.authorization).toBe('Bearer a-dummy-model-key');
  expect(requests[1].results[0]).toContain('PATH=');
  expect(requests[1].results[0]).not.toContain('MOCK_KEY');
});

test("children share an MCP server's process", async () => {
  const mcpServers = {
    test: { command: process.execPath, args: [join(import.meta.dirname, './mcp-servers/mcp-server.mjs')] },
  };
  const { run } = await start({ cwd: project(), mcpServers }, ({ results }) => results[0] ?? use('mcp__test__pid'));
  const results = await Promise.all([1, 2, 3].map(() => run({ prompt: 'Go' })));
  expect([...new Set(results.map(({ output }) => output))]).toEqual([expect.stringMatching(/^\d+$/)]);
});

test("an AI SDK package is found in the user's folder", async () => {
  const cwd = project({ notes: 'plain' });
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(join(import.meta.dirname, '../../node_modules/@ai-sdk/anthropic'), join(cwd, 'node_modules/only-here'));
  vi.stubEnv('MOCK_KEY', 'a-dummy-model-key');
  const model = { api: 'ai-sdk', package: 'only-here', apiKeyEnv: 'MOCK_KEY' };
  const { run } = await start({ cwd }, ({ results }) => results[0] ?? use('read_file', { path: 'notes' }), model);
  expect(await run({ prompt: 'Go' })).toMatchObject({ output: '1\tplain', usage: { steps: 2, estimated: false } });
});

test('what a tools module imports stays locked when a later turn is sent from a read-only config', async () => {
  const cwd = project({ 'tools.mjs': "export { default } from './helper.mjs';", 'helper.mjs': 'export default [];' });
  const script: MockScript = ({ prompt, results }) =>
    results[0] ?? (prompt === 'Write' ? use('write_file', { path: 'helper.mjs', content: '' }) : 'Ready');
  const { runtime: first } = await start({ cwd, tools: ['tools.mjs'], sandbox: 'workspace-write' }, script);
  const { childId, result } = await first.startContinuable('spawn', { prompt: 'Begin' });
  await result;
  await first.close();
  const { runtime } = await start({ cwd, tools: ['tools.mjs'] }, script);
  expect((await (await runtime.followup(childId, 'Write')).result).output).toContain('Denied: helper.mjs controls');
});

test('a locked path that a command has made is undone even if Offshoot is killed', async () => {
  const cwd = project();
  const command = 'mkdir .husky; echo x > .husky/pre-commit; touch planted; sleep 600';
  const { url, close } = await startMockModel(() => use('bash', { command }));
  onTestFinished(close);
  const flags = ['--prompt=Go', '--sandbox=workspace-write', '--model=mock', `--base-url=${url}`];
  const offshoot = spawn(process.execPath, [CLI, 'run', ...flags], {
    cwd,
    env: { PATH: process.env.PATH, HOME: join(cwd, '..') },
    stdio: 'ignore',
  });
  onTestFinished(() => void offshoot.kill('SIGKILL'));
  await vi.waitUntil(() => existsSync(join(cwd, 'planted')), 60_000);
  offshoot.kill('SIGKILL');
  await expect
    .poll(() => readdirSync(cwd).sort(), { timeout: 20_000 })
    .toEqual([expect.stringMatching(/^\.husky\.denied/), '.offshoot', 'planted']);
});

describe('in a shared folder', () => {
  const waitFor = (name: string) => `until [ -e out/${name} ]; do sleep 0.05; done`;
  const listed = ({ artifacts }: SubagentResult) => artifacts.map(describeArtifact);

  /** Runs `long` in one child and, while that waits, `short` in another. Git ignores `out`, which they signal in. */
  async function sideBySide(long: string, short: MockAnswer) {
    const cwd = project({ '.gitignore': 'out', 'out/keep': '' });
    const command = `touch out/begun; ${waitFor('go')}; ${long}`;
    const { run } = await start({ cwd, sandbox: 'workspace-write' }, ({ firstPrompt, step }) =>
      step > 0 ? 'Done.' : firstPrompt === 'long' ? use('bash', { command }) : short,
    );
    const first = run({ prompt: 'long' });
    await vi.waitUntil(() => existsSync(join(cwd, 'out/begun')), 60_000);
    const second = await run({ prompt: 'short' });
    write(cwd, { 'out/go': '' });
    return [await first, second].map(listed);
  }

  test('artifacts list what a command made, changed and removed, and not what git ignores', async () => {
    const cwd = project({ '.gitignore': 'out', same: '', changed: 'a', removed: '' });
    const command = 'echo b > changed; rm removed; mkdir out sub; touch out/log sub/made; cat same';
    const { run } = await start({ cwd, sandbox: 'workspace-write' }, ({ step }) =>
      step ? 'Done.' : use('bash', { command }),
    );
    expect(listed(await run({ prompt: 'Go.' }))).toEqual(['changed', 'removed', 'sub/made']);
  });

  test('artifacts list what a command had changed when its child was killed', async () => {
    const cwd = project();
    // The clock stands still, so the provider has as long to settle as a busy machine may need.
    const { runtime } = await start({ cwd, sandbox: 'workspace-write', clock: new TestClock() }, () =>
      use('bash', { command: 'touch made; sleep 600' }),
    );
    const { id, result } = await runtime.start('spawn', { prompt: 'Go.' });
    await vi.waitUntil(() => existsSync(join(cwd, 'made')), 60_000);
    await runtime.kill(id);
    expect(listed(await result)).toEqual(['made']);
  });

  test('a command is not credited with the file that our own output goes to', async () => {
    const cwd = project();
    const slow = `touch ../begun; until [ -s results ]; do sleep 0.05; done; touch mine`;
    const { url, close } = await startMockModel(async ({ prompt, step }) => {
      if (prompt === 'quick') await vi.waitUntil(() => existsSync(join(cwd, '../begun')), 60_000);
      return step > 0 || prompt === 'quick' ? 'Done.' : use('bash', { command: slow });
    });
    onTestFinished(close);
    write(cwd, { 'tasks.json': JSON.stringify([{ prompt: 'slow' }, { prompt: 'quick' }]) });
    const results = openSync(join(cwd, 'results'), 'w');
    onTestFinished(() => closeSync(results));
    const flags = ['--json', '--sandbox=full-access', '--model=mock', `--base-url=${url}`];
    const offshoot = spawn(process.execPath, [CLI, 'run', 'tasks.json', ...flags], {
      cwd,
      env: { PATH: process.env.PATH, HOME: join(cwd, '..') },
      stdio: ['ignore', results, 'ignore'],
    });
    onTestFinished(() => void offshoot.kill('SIGKILL'));
    await once(offshoot, 'exit');
    const lines = readFileSync(join(cwd, 'results'), 'utf8').trim().split('\n');
    expect(lines.map((line) => listed(JSON.parse(line)))).toEqual([[], ['mine']]);
  });

  test("a command is not credited with another child's edit", async () => {
    expect(await sideBySide('touch mine', use('write_file', { path: 'theirs', content: '' }))).toEqual([
      ['mine'],
      ['theirs'],
    ]);
  });

  test('a file that either of two commands may have changed is uncertain for both', async () => {
    expect(await sideBySide('touch mine', use('bash', { command: 'touch theirs' }))).toEqual([
      ['mine', '(perhaps theirs)'],
      ['(perhaps theirs)'],
    ]);
  });
});
