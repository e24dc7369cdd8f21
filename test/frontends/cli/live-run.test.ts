import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { endings, scene, tasks } from './support.js';

async function live(extra: string[] = []) {
  const all = await scene({ 't.jsonl': tasks('a', 'hold 1', 'hold 2'), 'c.yaml': '' });
  const command = all.start(['run', 't.jsonl', '--json', '--config', 'c.yaml', ...all.flags, ...extra]);
  await Promise.all([all.asked('hold 1'), all.asked('hold 2'), command.printed('echo a')]);
  return { ...all, command };
}

describe('from a second process, on a live run', () => {
  it('list, results and history read it, and gc leaves it', async () => {
    const { run, start, release, command } = await live();
    expect((await run(['list', '--json'])).json).toMatchObject([
      { label: 'a', parentId: null, depth: 1, state: 'ended', stopReason: 'completed' },
      { label: 'hold 1', state: 'running', stopReason: null },
      { label: 'hold 2', state: 'running' },
    ]);
    expect(await run(['results', '--json'])).toMatchObject({
      status: 1,
      json: [{ label: 'a' }],
      stderr: expect.stringContaining('--wait'),
    });
    expect((await run(['gc', '--older-than', '0s', '--unfinished', '--json'])).json).toMatchObject([
      { removed: [], kept: [{ reason: 'live' }] },
    ]);

    const following = start(['history', 'hold 1', '--follow', '--json']);
    await following.printed('"input"');
    release();
    const events = (await following.done).json;
    expect(events.map(({ seq }) => seq)).toEqual([...events.keys()]);
    expect(events.at(-1)).toMatchObject({ type: 'result', result: { output: 'echo hold 1' } });
    expect((await command.done).status).toBe(0);
  });

  it('kill stops one child, even once the config file is gone', async () => {
    const { run, release, command, cwd } = await live();
    rmSync(join(cwd, 'c.yaml'));
    expect((await run(['kill', 'hold 1'])).status).toBe(0);
    release();
    expect(endings((await command.done).json)).toEqual(['a: completed', 'hold 1: aborted', 'hold 2: completed']);
  });

  it('kill stops the whole run', async () => {
    const { run, command } = await live();
    const [{ run: id }] = (await run(['list', '--runs', '--json'])).json;
    expect((await run(['kill', id])).status).toBe(0);
    const { status, json } = await command.done;
    expect([status, endings(json)]).toEqual([1, ['a: completed', 'hold 1: aborted', 'hold 2: aborted']]);
  });

  it('interrupt ends a turn, and send gives the next', async () => {
    const { run, release, command } = await live(['--continuable']);
    expect((await run(['interrupt', 'hold 1'])).status).toBe(0);
    await command.printed('aborted');
    expect(await run(['send', 'hold 1', 'again', '--json'])).toMatchObject({
      status: 0,
      json: [{ turn: 2, output: 'echo again' }],
    });
    release();
    expect(endings((await command.done).json)).toEqual(['a: completed', 'hold 1: aborted', 'hold 2: completed']);
  });
});

describe('offshoot send', () => {
  it('delivers each of several racing messages once, each to a turn of its own', async () => {
    const { run, flags, model } = await scene();
    const [{ id }] = (await run(['run', '--prompt', 'first', '--continuable', '--json', ...flags])).json;
    const messages = ['m1', 'm2', 'm3', 'm4'];
    const sent = await Promise.all(messages.map((message) => run(['send', id, '-', '--json'], { input: message })));
    expect(sent.map(({ status, json }) => [status, json[0]?.output])).toEqual(
      messages.map((message) => [0, `echo ${message}`]),
    );

    const inTurnOrder = sent.map(({ json }) => json[0]).toSorted((a, b) => a.turn - b.turn);
    expect(model.requests.map(({ prompt }) => `echo ${prompt}`)).toEqual([
      'echo first',
      ...inTurnOrder.map(({ output }) => output),
    ]);
    expect(model.requests.map(({ step }) => step)).toEqual([0, 1, 2, 3, 4]);
  });

  it('refuses a one-shot child, and every command an unknown one', async () => {
    const { run, flags } = await scene();
    const [{ id }] = (await run(['run', '--prompt', 'p', '--json', ...flags])).json;
    expect(await run(['send', id, 'more'])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('continuable'),
    });
    for (const args of [
      ['send', 'x', 'm'],
      ['kill', 'x'],
      ['interrupt', 'x'],
      ['history', 'x'],
      ['results', 'x'],
      ['resume', 'x'],
    ]) {
      expect(await run(args)).toMatchObject({
        status: 2,
        stderr: expect.stringMatching(/There is no (child|run) "x"/),
      });
    }
  });
});
