import { describe, expect, it, onTestFinished } from 'vitest';
import { eventually } from '../../support/script.js';
import { endings, scene, tasks } from './support.js';

const ALL_COMPLETED = ['a: completed', 'hold 1: completed', 'hold 2: completed', 'hold 3: completed'];

/** A run at one task a time, with one finished, one in mid-step and two queued. */
async function live() {
  const all = await scene({ 't.jsonl': tasks('a', 'hold 1', 'hold 2', 'hold 3'), 'other.yaml': '' });
  const command = all.start(['run', 't.jsonl', '--json', '-j', '1', ...all.flags]);
  await Promise.all([all.asked('hold 1'), command.printed('echo a')]);
  const status = async () => (await all.run(['status', '--json'])).json[0];
  const { run: id } = await status();
  // Ends any process that a test left in the background.
  onTestFinished(() => all.run(['kill', id]));
  return { ...all, command, status, id };
}

describe('on a live run', () => {
  it('set removes a cap with "none", and keeps the other', async () => {
    const { run, status, id } = await live();
    await run(['set', id, '--run-tokens', '900k']);
    expect(await run(['set', id, '--run-cost', 'none'])).toMatchObject({ status: 0 });
    expect((await status()).caps).toEqual({ concurrency: 1, tokens: 900_000, cost: null });
    expect((await run(['set', id, '--run-tokens', 'None'])).stderr).toContain('from now on: 1 at a time.');
    expect((await status()).caps.tokens).toBeNull();
  });

  it('status shows it, set changes it, and pause ends its command', async () => {
    const { run, command, status, id, asked, release, times } = await live();
    expect(await status()).toMatchObject({ state: 'running', tasks: 4, done: 1, failed: 0, running: 1, queued: 2 });
    expect(await run(['set', id, '--concurrency', '2', '--run-tokens', '900,000'])).toMatchObject({
      status: 0,
      stderr: expect.stringContaining('from now on: 2 at a time · 900,000 tokens'),
    });
    await asked('hold 2');
    expect((await run(['status', id])).stdout).toMatch(/running\n.*1 done · 0 failed · 2 running · 1 queued.*left/s);

    expect(await run(['pause', id])).toMatchObject({ status: 0, stderr: expect.stringContaining('3 tasks to go') });
    expect(await command.done).toMatchObject({ status: 1, stderr: expect.stringContaining('Suspended, with 3 tasks') });
    expect(await status()).toMatchObject({ state: 'suspended', queued: 3, caps: { concurrency: 2, tokens: 900_000 } });
    expect((await run(['pause', id])).stderr).toContain('already suspended');
    expect((await run(['gc', '--older-than', '0s', '--json'])).json[0].kept).toMatchObject([{ reason: 'unfinished' }]);

    expect(await run(['resume', '--detach', '--json'])).toMatchObject({ status: 0, json: [{ run: id, tasks: 4 }] });
    await Promise.all([asked('hold 1', 2), asked('hold 2', 2)]);
    expect(times('hold 3')).toBe(0);
    release();
    const { json, stderr } = await run(['results', '--wait', '--json']);
    expect([endings(json), stderr]).toEqual([ALL_COMPLETED, expect.stringMatching(/^4 tasks in .*\n.*4 completed\n$/)]);
  });

  it('resume applies its flags to it, and says on Ctrl-C that it goes on', async () => {
    const { start, run, command, status, asked, release } = await live();
    const follower = start(['resume', '-j', '2', '--run-tokens', '800000']);
    await Promise.all([asked('hold 2'), follower.printed('echo a')]);
    follower.process.kill('SIGINT');
    const { stderr } = await follower.done;
    expect(stderr).toMatch(/goes on in another process, with 3 tasks.*offshoot pause/s);
    expect(stderr).not.toContain('Suspended');
    expect(await status()).toMatchObject({ state: 'running', caps: { concurrency: 2, tokens: 800_000 } });

    expect((await run(['resume', '--detach', '-j', '3'])).stderr).toContain('in another process already');
    await asked('hold 3');
    release();
    expect(endings((await command.done).json)).toEqual(ALL_COMPLETED);
  });

  it('Ctrl-C in its own command suspends it for a follower too', async () => {
    const { start, command, times } = await live();
    const follower = start(['resume']);
    await follower.printed('echo a');
    command.process.kill('SIGINT');
    for (const each of [command, follower]) expect((await each.done).stderr).toContain('Suspended, with 3 tasks');
    expect(times('hold 1')).toBe(1);
  });

  it('status answers although its process is stopped', async () => {
    const { command, status } = await live();
    command.process.kill('SIGSTOP');
    expect(await status()).toMatchObject({ state: 'running', holdups: [expect.stringContaining('does not answer')] });
    command.process.kill('SIGCONT');
  });

  it('flags that could have no effect are refused', async () => {
    const { run, id, flags } = await live();
    for (const [args, message] of [
      [['resume', '--config', 'other.yaml'], 'keeps its own config'],
      [['send', 'a', 'more', '--config', 'other.yaml'], 'keeps its own config'],
      [['resume', '--max-wait', '6h'], 'Leave out --max-wait'],
      [['resume', '--run-cost', '5'], 'needs a price'],
      [['resume', '--detach', '--format', 'csv'], "only the run's id"],
      [['run', 't.jsonl', '--detach', '--format', 'csv', ...flags], "only the run's id"],
      [['run', 't.jsonl', '--dry-run', '--run-cost', '5', ...flags], 'needs a price'],
      [['set', id], 'Say what to set'],
      [['doctor', '-j', '2'], 'unknown option'],
    ])
      expect(await run(args)).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
  });
});

it('send says on Ctrl-C that the turn goes on, if another process has it', async () => {
  const { start, flags, asked } = await scene({ 't.jsonl': tasks('a', 'hold') });
  await Promise.all([asked('hold'), start(['run', 't.jsonl', '--continuable', ...flags]).printed('echo a')]);
  const sender = start(['send', 'a', 'hold on']);
  await asked('hold on');
  sender.process.kill('SIGINT');
  expect((await sender.done).stderr).toContain('another process has the child');
});

describe('on a finished run', () => {
  async function finished() {
    const all = await scene({ 't.jsonl': tasks('a', 'long', 'b', 'refused') }, ({ prompt, step }) => {
      if (prompt === 'refused') return { finish: 'refusal' };
      return prompt === 'long' && step < 2 ? { calls: [{ name: 'glob', args: { pattern: '*' } }] } : 'done';
    });
    const [{ run: id }] = (await all.run(['run', 't.jsonl', '--json', '--max-steps', '1', ...all.flags])).json;
    return { ...all, id };
  }

  it('results --failed lists the failures, and resume --detach passes its flags on', async () => {
    const { run, id } = await finished();
    const failed = async () =>
      (await run(['results', '--failed', '--ordered', '--wait', '--json'])).json.map(({ label }) => label);
    expect(await failed()).toEqual(['long', 'refused']);
    const retry = ['--retry', 'max-steps,timeout', '--max-steps', '5', '--timeout', '90s', '-j', '3', '--no-config'];
    expect(await run(['resume', '--detach', ...retry])).toMatchObject({ status: 0, stdout: `${id}\n` });
    expect(await failed()).toEqual(['refused']);
    expect(
      (await run(['history', 'long', '--json'])).json.find(({ type }) => type === 'retry').descriptor.budget,
    ).toEqual({
      maxSteps: 5,
      timeout: 90_000,
    });
    await eventually(async () => expect((await run(['pause', id])).stderr).toContain('had already ended'));
    expect(await run(['resume', '--detach', '--config', 'absent.yaml'])).toMatchObject({
      status: 2,
      stdout: '',
      stderr: expect.stringContaining('absent.yaml'),
    });
  });

  it('no command claims to have done what it did not', async () => {
    const { run, id } = await finished();
    for (const [args, message] of [
      [['kill', id], 'had already ended'],
      [['set', id, '--run-tokens', '10'], /since it has ended.*no task can take another step/s],
      [['resume', '-j', '4'], 'only for a later --retry'],
      [['resume', '--retry', 'timeout'], 'No task has ended as timeout'],
    ])
      expect((await run(args)).stderr).toMatch(message);
    expect((await run(['status', '--json'])).json).toMatchObject([{ state: 'ended', done: 2, failed: 2 }]);
  });
});
