import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { createRuntime } from '../../../src/index.js';
import { isAlive } from '../../support/processes.js';

const FAKE = `${import.meta.dirname}/fixtures/fake-agent.mjs`;

async function stage(type: string, args: string[], settings = {}, more = {}) {
  const cwd = mkdtempSync(join(tmpdir(), 'offshoot-'));
  // With a PATH and a home of its own, no agent that the machine happens to have can be found.
  const env = { PATH: join(cwd, 'bin'), HOME: cwd };
  const fake = {
    type,
    command: process.execPath,
    args: [FAKE, ...args],
    env,
    sandbox: 'provider-managed',
    ...settings,
  };
  const config = { cwd, providers: { fake }, ...more } as never;
  const runtime = await createRuntime(config);
  onTestFinished(async () => {
    await runtime.close();
    rmSync(cwd, { recursive: true, force: true });
  });
  const start = (task = {}) => runtime.start('fake', { prompt: 'Go.', ...task });
  return { runtime, config, start, run: async (task = {}) => (await start(task)).result };
}

test.each([
  [4, {}, {}],
  [5, {}, { concurrency: 5 }],
  [2, { concurrency: 2 }, { concurrency: 5 }],
])('an external provider runs %i children at a time with %j in a config of %j', async (count, own, config) => {
  const { start, runtime } = await stage('codex', ['mute'], own, config);
  const children = await Promise.all(Array.from({ length: 7 }, () => start()));
  const hasStarted = async ({ id }) => (await runtime.history(id)).some(({ type }) => type === 'state');
  const started = async () => (await Promise.all(children.map(hasStarted))).filter(Boolean).length;
  await expect.poll(started, { timeout: 30_000 }).toBe(count);
  await runtime.kill(children[0].id);
  await expect.poll(started, { timeout: 30_000 }).toBe(count + 1);
});

test.each(['codex', 'claude-code'])('on Windows, %s is refused unless it need not be confined', async (type) => {
  const { runtime } = await stage(type, [], { sandbox: undefined }, { sandbox: 'full-access' });
  const { platform } = process;
  Object.defineProperty(process, 'platform', { value: 'win32' });
  try {
    const plan = (sandbox) => () => runtime.plan({ prompt: 'Go.', provider: 'fake', sandbox });
    expect(plan('read-only')).toThrow('WSL2');
    expect(plan('full-access')).not.toThrow();
  } finally {
    Object.defineProperty(process, 'platform', { value: platform });
  }
});

describe.each([
  ['acp', /"optionId":"reject_once".*-32601/],
  ['codex', /"decision":"decline".*-32601/],
  ['claude-code', /"behavior":"deny".*"subtype":"error"/],
])('%s', (type, denials) => {
  test('a request for approval is denied at once, and an unknown request gets an error', async () => {
    const { run } = await stage(type, ['asks']);
    expect(await run()).toMatchObject({ stopReason: 'completed', output: expect.stringMatching(denials) });
  });

  test('banners and floods are passed over, and only their start is kept', async () => {
    const { run, runtime } = await stage(type, ['noisy']);
    const result = await run();
    expect(result).toMatchObject({ stopReason: 'completed', output: 'Still here.' });
    const printed = (await runtime.history(result.id))
      .map((event) => (event.type === 'print' ? event.text : ''))
      .join('');
    expect(printed).toMatch(/^Welcome to Fake Agent!\nx+\n$/);
    expect(printed.length).toBeLessThan(17_000);
  });

  test('an exit in mid-turn is crashed, with the tail of its errors', async () => {
    const { run } = await stage(type, ['exits']);
    const { stopReason, output, diagnostic } = await run();
    expect({ stopReason, output }).toEqual({ stopReason: 'crashed', output: 'So far' });
    expect(diagnostic).toMatch(/^.{0,700}$/);
    expect(diagnostic).toMatch(/status 3 in mid-turn.*noise panic: out of cheese$/);
  });

  test('an agent that ignores cancel, the end of its input and SIGTERM is killed', async () => {
    const { start, runtime } = await stage(type, ['stubborn']);
    runtime.on('subagent/progress', (event) => event.type === 'text' && runtime.kill(event.id));
    const { stopReason, output } = await (await start()).result;
    expect({ stopReason, output }).toEqual({ stopReason: 'aborted', output: expect.stringMatching(/^\d+$/) });
    await expect.poll(() => isAlive(Number(output)), { timeout: 30_000 }).toBe(false);
  });

  test('a handshake that never ends is a timeout', async () => {
    const { run } = await stage(type, ['mute']);
    expect(await run({ budget: { timeout: 500 } })).toMatchObject({ stopReason: 'timeout', usage: { steps: 0 } });
  });
});

test.each([
  ['codex', {}, 'npm install -g @openai/codex'],
  ['claude-code', {}, 'npm install -g @anthropic-ai/claude-code'],
  ['dsh-sdk', {}, 'npm install -g @deepseek-ai/dsh'],
  ['acp', { command: 'opencode' }, 'npm install -g opencode-ai'],
  ['acp', { command: 'some-agent' }, '"some-agent" was not found'],
])('%s %j: an agent that is not installed is an error that says what to do', async (type, settings, advice) => {
  const { run } = await stage(type, [], { command: undefined, args: [], ...settings });
  expect(await run()).toMatchObject({ stopReason: 'error', diagnostic: expect.stringContaining(advice) });
});

test.each([
  ['claude-code', { is_error: true, result: 'API Error: 500', api_error_status: 500 }, 'error'],
  ['claude-code', { is_error: true, terminal_reason: 'prompt_too_long' }, 'max-tokens'],
  ['claude-code', { terminal_reason: 'aborted_tools' }, 'error'],
  ['claude-code', { subtype: 'error_max_turns', is_error: true }, 'max-steps'],
  ['claude-code', { subtype: 'error_max_budget_usd', is_error: true }, 'cost-budget'],
  ['acp', 'max_turn_requests', 'max-steps'],
  ['acp', 'max_tokens', 'max-tokens'],
  ['acp', 'refusal', 'refusal'],
  ['acp', 'cancelled', 'error'],
])('%s ending with %j has the stop reason %s', async (type, ending, stopReason) => {
  const { run } = await stage(type, ['ends', JSON.stringify(ending)]);
  expect(await run()).toMatchObject({ stopReason, output: '' });
});

test('dsh: a later message with an image is refused, and starts no turn', async () => {
  const { runtime } = await stage('dsh-sdk', [], { command: '/bin/false', args: [] });
  const child = await runtime.startContinuable('fake', { prompt: 'Go.' });
  await child.result;
  const sent = runtime.followup(child.id, [{ type: 'image', mediaType: 'image/png', data: 'AAAA' }]);
  await expect(sent).rejects.toMatchObject({ code: 'UNSUPPORTED_CAPABILITY' });
});

describe('an ACP agent that we know nothing of', () => {
  test('gets approval, only ever once, for a write that the sandbox allows', async () => {
    const { run } = await stage('acp', ['asks'], {}, { sandbox: 'workspace-write' });
    expect((await run()).output).toContain('"optionId":"allow_once"');
  });

  test('is refused, since its commands would keep the network', async () => {
    const { start } = await stage('acp', ['asks'], { sandbox: undefined });
    await expect(start()).rejects.toMatchObject({
      code: 'UNSUPPORTED_CAPABILITY',
      message: expect.stringContaining('files-only'),
    });
  });

  test('runs confined with sandbox: files-only, and has its usage estimated', async () => {
    const { run } = await stage('acp', ['asks'], { sandbox: 'files-only' });
    const { stopReason, usage } = await run();
    expect({ stopReason, ...usage }).toMatchObject({ stopReason: 'completed', steps: 1, estimated: true });
    expect(usage.outputTokens).toBeGreaterThan(20);
  });

  test('fails with an error when it breaks the protocol', async () => {
    const { run } = await stage('acp', ['garbles']);
    expect(await run()).toMatchObject({
      stopReason: 'error',
      diagnostic: expect.stringContaining('breaks its protocol'),
    });
  });

  test('fails a follow-up, and does not start afresh, if it cannot find its session again', async () => {
    const { runtime } = await stage('acp', ['asks']);
    const child = await runtime.startContinuable('fake', { prompt: 'Go.' });
    await child.result;
    const { result } = await runtime.followup(child.id, 'More.');
    expect(await result).toMatchObject({
      stopReason: 'error',
      diagnostic: expect.stringContaining('could not resume'),
    });
  });

  test('is crashed if it was suspended and cannot find its session again', async () => {
    const { runtime, start, config } = await stage('acp', ['stubborn']);
    const spoke = new Promise((resolve) =>
      runtime.on('subagent/progress', ({ type }) => type === 'text' && resolve(type)),
    );
    const child = await start();
    await spoke;
    await runtime.suspend();
    const next = await createRuntime(config);
    const results = [];
    for await (const result of next.resume(child.run)) results.push(result);
    await next.close();
    expect(results).toMatchObject([{ stopReason: 'crashed' }]);
  });

  test.each([{ persona: 'You are a pirate.' }, { toolFilter: { deny: ['bash'] } }, { maxDepth: 2 }])(
    'is refused %j',
    async (task) => {
      const { start } = await stage('acp', ['asks']);
      await expect(start(task)).rejects.toMatchObject({ code: 'UNSUPPORTED_CAPABILITY' });
    },
  );
});
