import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { endings, scene, tasks } from './support.js';

/** A run with one task finished, one in mid-step and one queued. */
async function midRun() {
  const all = await scene({ 't.jsonl': tasks('a', 'hold', 'c') });
  const command = all.start(['run', 't.jsonl', '--json', '--concurrency', '1', ...all.flags]);
  await Promise.all([all.asked('hold'), command.printed('echo a')]);
  return { ...all, command };
}

const ALL_COMPLETED = ['a: completed', 'hold: completed', 'c: completed'];

describe('a run that is stopped', () => {
  it.each(['SIGINT', 'SIGTERM', 'SIGHUP'] as const)(
    'by %s is suspended, and resume needs no flags to finish it',
    async (signal) => {
      const { command, run, release, times } = await midRun();
      command.process.kill(signal);
      const stopped = await command.done;
      expect([stopped.status, endings(stopped.json)]).toEqual([130, ['a: completed']]);
      expect(stopped.stderr).toContain(`offshoot resume ${stopped.json[0].run} --json`);
      expect((await run(['list', '--json'])).json.map(({ state }) => state)).toEqual([
        'ended',
        'suspended',
        'suspended',
      ]);

      release();
      const { status, json } = await run(['resume', '--json']);
      expect([status, endings(json), times('a')]).toEqual([0, ALL_COMPLETED, 1]);
    },
  );

  it('by SIGKILL can be read, and resumed from another folder', async () => {
    const { command, run, release, cwd, home } = await midRun();
    command.process.kill('SIGKILL');
    await command.done;
    expect(await run(['results', '--wait'])).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('Suspended, with 2 tasks to go'),
    });
    release();
    expect(endings((await run(['resume', '--json', '--state', join(cwd, '.offshoot')], { cwd: home })).json)).toEqual(
      ALL_COMPLETED,
    );
  });

  it('by its reader going away is suspended', async () => {
    const { start, run, flags, release, asked } = await scene({ 't.jsonl': tasks('hold', 'never') }, ({ prompt }) =>
      prompt === 'never' ? { then: 'hang' } : 'done',
    );
    const command = start(['run', 't.jsonl', ...flags]);
    await asked('never');
    command.process.stdout.destroy();
    release();
    expect(await command.done).toMatchObject({ status: 130, stderr: expect.stringContaining('offshoot resume') });
    expect((await run(['list', '--json'])).json.map(({ state }) => state)).toEqual(['ended', 'suspended']);
  });

  it('by a signal exits although its reader has stalled', async () => {
    const { start, flags, asked } = await scene({ 't.jsonl': tasks('big', 'hold') }, () => 'x'.repeat(2_000_000));
    const command = start(['run', 't.jsonl', '--json', ...flags]);
    await once(command.process.stdout, 'data');
    command.process.stdout.pause();
    await asked('hold');
    command.process.kill('SIGTERM');
    expect(await once(command.process, 'exit')).toEqual([130, null]);
    command.process.stdout.resume();
  });

  it('by a second signal exits at once, and can still be resumed', async () => {
    const { command, run, release } = await midRun();
    // Held still meanwhile, so that it cannot finish suspending between the two.
    for (const signal of ['SIGSTOP', 'SIGINT', 'SIGTERM', 'SIGCONT'] as const) command.process.kill(signal);
    const { status, stderr } = await command.done;
    expect([status, stderr]).toEqual([130, '']);
    release();
    expect(endings((await run(['resume', '--json'])).json)).toEqual(ALL_COMPLETED);
  });

  it('by a full disk says so in a line, and can be resumed', async () => {
    const { command, run, release } = await midRun();
    execFileSync('prlimit', ['--pid', String(command.process.pid), '--fsize=1']);
    release();
    const { status, stderr } = await command.done;
    expect(stderr).toMatch(
      /^\{.*The store has failed.*\noffshoot: .*disk space.*\n1 of 3 tasks.*\n.*\n.*offshoot resume \w+ --json\n$/,
    );
    expect(status).toBe(1);
    expect(endings((await run(['resume', '--json'])).json)).toEqual(ALL_COMPLETED);
  });

  it('while it still reads its tasks starts none of them', async () => {
    const { start, run, flags, model } = await scene();
    const command = start(['run', '-', ...flags], { input: null });
    // More than a pipe holds, so the write ends only once the command is reading.
    await new Promise((resolve) => command.process.stdin.write(`${'x'.repeat(1000)}\n`.repeat(2000), resolve));
    command.process.kill('SIGINT');
    expect([(await command.done).status, model.requests]).toEqual([130, []]);
    expect(await run(['resume'])).toMatchObject({ status: 2, stderr: expect.stringContaining('no run') });
  });

  it('never has a killed child revived', async () => {
    const { command, run, release, times } = await midRun();
    command.process.kill('SIGINT');
    await command.done;
    expect((await run(['kill', 'hold'])).status).toBe(0);
    expect(times('c')).toBe(0);
    release();
    const { status, json } = await run(['resume', '--json']);
    expect([status, endings(json), times('hold')]).toEqual([1, ['a: completed', 'hold: aborted', 'c: completed'], 1]);
  });

  it('is finished once when two resumes race, and both print every result', async () => {
    const { command, start, release, times, asked } = await midRun();
    command.process.kill('SIGINT');
    await command.done;
    const racers = [1, 2].map(() => start(['resume', '--json']));
    await Promise.all([asked('hold', 2), ...racers.map((racer) => racer.printed('echo a'))]);
    release();
    for (const racer of racers) expect(endings((await racer.done).json)).toEqual(ALL_COMPLETED);
    expect(['a', 'hold', 'c'].map(times)).toEqual([1, 2, 1]);
  });
});

describe('offshoot resume --retry', () => {
  it('gives the chosen failures a new attempt, on a new budget', async () => {
    const { run, flags, times } = await scene({ 't.jsonl': tasks('a', 'long', 'refused') }, ({ prompt, step }) => {
      if (prompt === 'refused') return { finish: 'refusal' };
      return prompt === 'long' && step < 2 ? { calls: [{ name: 'glob', args: { pattern: '*' } }] } : 'done';
    });
    expect(endings((await run(['run', 't.jsonl', '--json', '--max-steps', '1', ...flags])).json)[1]).toBe(
      'long: max-steps',
    );
    const { json } = await run(['resume', '--json', '--retry', 'max-steps,timeout', '--max-steps', '5']);
    expect([endings(json), times('a'), times('refused')]).toEqual([
      ['a: completed', 'long: completed', 'refused: refusal'],
      1,
      1,
    ]);
  });

  it.each([
    [['--retry', 'timout'], 'the nearest known one is "timeout"'],
    [['--timeout', '5m'], 'add --retry'],
    [[], 'There is no run'],
  ])('refuses %j', async (args, message) => {
    expect(await (await scene()).run(['resume', ...args])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(message),
    });
  });
});
