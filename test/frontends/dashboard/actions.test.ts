import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { isAlive } from '../../../src/store/owner.js';
import { readStore } from '../../../src/store/reader.js';
import { call, openRuntime, tasks } from '../../support/runtime.js';
import { eventually, setUpDashboard } from './support.js';

const hang = { then: 'hang' } as const;

describe('steering children', () => {
  it("gives a finished run's child its next turn with the run's own config, and then lets the run go", async () => {
    const { api, launch, work } = await setUpDashboard(({ prompt }) => `heard ${prompt}`);
    const [{ id, run }] = (await launch([{ prompt: 'one', continuable: true }]).done).json;
    const sent = await api.post(`children/${id}/prompt`, { message: 'two' });
    expect(sent).toMatchObject({ status: 200, body: { messageId: expect.any(String) } });
    await eventually(async () => (await api.children()).one.marks.at(-1).note).toBe('heard two');

    const store = readStore(join(work.cwd, '.offshoot'));
    await eventually(() => isAlive(store.run(run).owner)).toBe(false);
    store.close();
  });

  it('interrupts and kills children that another process runs, and then their run', async () => {
    const { api, launch } = await setUpDashboard(() => hang);
    const run = launch([{ prompt: 'a', continuable: true }, { prompt: 'b' }, { prompt: 'c' }]);
    await eventually(api.children).toMatchObject({ c: { state: 'running' } });
    const { a, b } = await api.children();
    await api.post(`children/${a.id}/interrupt`);
    await api.post(`children/${b.id}/kill`);
    await eventually(api.children).toMatchObject({
      a: { state: 'idle' },
      b: { state: 'ended' },
      c: { state: 'running' },
    });

    await api.post(`runs/${a.run}/kill`);
    expect((await run.done).json.map(({ stopReason }) => stopReason)).toEqual(['aborted', 'aborted', 'aborted']);
    expect((await api.get('runs')).runs[0].state).toBe('killed');
  });

  it('retries only the chosen task, on a new budget, and leaves suspended ones alone', async () => {
    const { api, launch, model } = await setUpDashboard(({ prompt, step }) => {
      if (prompt === 'slow') return hang;
      return step === 0 ? call('glob', { pattern: '*' }) : 'ok';
    });
    const run = launch([...['a', 'b'].map((prompt) => ({ prompt, budget: { maxSteps: 1 } })), { prompt: 'slow' }]);
    const failed = { stopReason: 'max-steps' };
    await eventually(api.children).toMatchObject({ a: failed, b: failed });
    await eventually(() => model.requests.length).toBe(3);
    run.process.kill('SIGINT');
    await run.done;

    await api.post(`children/${(await api.children()).a.id}/retry`, { budget: { maxSteps: 2 } });
    await eventually(api.children).toMatchObject({
      a: { stopReason: 'completed' },
      b: failed,
      slow: { state: 'suspended' },
    });
    expect(model.requests.slice(3).map(({ prompt }) => prompt)).toEqual(['a']);
  });

  it('refuses what cannot be done, and says why', async () => {
    const { api, launch } = await setUpDashboard(({ prompt, step }) => {
      if (prompt === 'help') return { status: 400 };
      return step === 0 ? call('subagent', { description: 'aide', prompt: 'help' }) : 'ok';
    });
    await launch([{ prompt: 'lead', delegate: true }]).done;
    const { lead, aide } = await api.children();
    const refusal = async (path: string, body = {}) => {
      const { status, body: answer } = await api.post(path, body);
      return `${status} ${answer.error.message}`;
    };
    expect(await refusal(`children/${lead.id}/prompt`, { message: 'more' })).toMatch(/^409 .*one-shot/);
    expect(await refusal(`children/${lead.id}/prompt`, { mesage: 'more' })).toMatch(
      /^400 .*nearest known one is "message"/,
    );
    expect(await refusal(`children/${lead.id}/retry`)).toMatch(/^400 .*nothing to retry/);
    expect(await refusal(`children/${aide.id}/retry`)).toContain(`retry the task ${lead.id}`);
    expect(await refusal('children/nobody/kill')).toBe('404 There is no child "nobody".');
    expect(await refusal(`children/${aide.id}/revise`, { message: 'again' })).toContain(`revise the task ${lead.id}`);
    expect(await refusal(`runs/${lead.run}/tell`, { message: ' ' })).toMatch(/^400 .*Expected some text/);
    expect(await refusal('questions/none/answer', { answer: 'yes' })).toBe('404 There is no question "none".');
    expect(await refusal('runs/nothing/kill')).toBe('404 There is no run "nothing".');
  });

  it("steers a program's run while it lives, and afterwards does not guess its config", async () => {
    const { api, work, model } = await setUpDashboard(({ prompt }) => prompt);
    const runtime = await openRuntime({ cwd: work.cwd, models: { default: { baseUrl: model.url, model: 'mock' } } });
    const { id, result } = await runtime.startContinuable('spawn', { prompt: 'one' });
    await result;
    await api.post(`children/${id}/prompt`, { message: 'two' });
    await eventually(async () => (await api.children()).one.marks.at(-1).note).toBe('two');

    await runtime.close();
    const { status, body } = await api.post(`children/${id}/prompt`, { message: 'three' });
    expect([status, body.error.message]).toEqual([409, expect.stringContaining('--config')]);
  });

  it('does not resume a run whose key it lacks, and neither does the command', async () => {
    const { api, work, model } = await setUpDashboard(() => hang);
    work.write('config.json', { models: { default: { baseUrl: model.url, model: 'mock', apiKeyEnv: 'MOCK_KEY' } } });
    const words = ['run', work.write('tasks.jsonl', tasks(3)), '--config', 'config.json', '-j', '2'];
    const started = work.start(words, { env: { MOCK_KEY: 'a-key-for-tests' } });
    await eventually(() => model.requests.length).toBe(2);
    const [{ id }] = (await api.get('runs')).runs;
    await api.post(`runs/${id}/pause`);
    await started.done;

    const refusal = expect.stringContaining('MOCK_KEY is not set');
    expect(await api.post(`runs/${id}/resume`)).toMatchObject({ status: 409, body: { error: { message: refusal } } });
    expect(await work.run(['resume'])).toMatchObject({ status: 2, stderr: refusal });
    expect((await api.get('runs')).runs).toMatchObject([{ state: 'suspended', concurrency: 2 }]);
    expect(Object.values(await api.children()).map(({ stopReason }) => stopReason)).toEqual([null, null, null]);
  });

  it("gives only the cause of a refused resume, and not the run's open questions", async () => {
    const { api, work, model } = await setUpDashboard(() => ({ calls: [{ name: 'glob', args: { pattern: '*' } }] }));
    work.write('config.json', { models: { default: { baseUrl: model.url, model: 'mock', apiKeyEnv: 'MOCK_KEY' } } });
    const words = ['run', '--prompt', 'look', '--config', 'config.json', '--approve', 'glob'];
    const started = work.start(words, { env: { MOCK_KEY: 'a-key-for-tests' } });
    await started.printed('wants to call', 'stderr');
    const [{ id }] = (await api.get('runs')).runs;
    await api.post(`runs/${id}/pause`);
    await started.done;
    expect((await api.post(`runs/${id}/resume`)).body.error.message).toMatch(/^The variable MOCK_KEY is not set/);
  });

  it('leaves its own work suspended when it is stopped', async () => {
    const { api, launch, ui, work, model } = await setUpDashboard(({ prompt }) => (prompt === 'one' ? 'ok' : hang));
    const [{ id }] = (await launch([{ prompt: 'one', continuable: true }]).done).json;
    await api.post(`children/${id}/prompt`, { message: 'two' });
    await eventually(() => model.requests.length).toBe(2);
    ui.process.kill('SIGINT');
    expect((await ui.done).status).toBe(0);
    expect((await work.run(['history', id, '--json'])).json.at(-1)).toMatchObject({
      type: 'state',
      state: 'suspended',
    });
  });
});
