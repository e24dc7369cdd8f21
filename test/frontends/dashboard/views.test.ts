import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { deferred } from '../../../src/util/deferred.js';
import { call, tasks } from '../../support/runtime.js';
import { eventually, setUpDashboard, startUi } from './support.js';

describe('reading runs', () => {
  it('starts before any run exists, and then lists runs newest first, a page at a time', async () => {
    const { api, launch } = await setUpDashboard(() => 'done');
    expect(await api.get('runs')).toEqual({ runs: [], next: null });
    await launch([{ prompt: 'older' }]).done;
    await launch([{ prompt: 'newer' }, { prompt: 'too' }], '--run-tokens', '90000').done;

    const first = await api.get('runs?limit=1');
    expect(first.runs).toMatchObject([{ label: 'newer', state: 'ended', children: 2, budget: { tokens: 90_000 } }]);
    expect(await api.get(`runs?limit=1&before=${first.next}`)).toMatchObject({
      runs: [{ label: 'older' }],
      next: null,
    });
  });

  it("lists children parents first, each with its life's marks", async () => {
    const { api, launch } = await setUpDashboard(({ prompt, step }) => ({
      ...(prompt === 'lead' && step === 0 ? call('subagent', { description: 'aide', prompt: 'help' }) : { text: 'ok' }),
      usage: { input: 7, output: 3 },
    }));
    await launch([{ prompt: 'lead', delegate: true }]).done;
    const { lead, aide } = await api.children();

    expect(aide).toMatchObject({ parentId: lead.id, depth: 2, state: 'ended' });
    expect(aide.marks).toMatchObject([
      { type: 'input' },
      { type: 'state', state: 'running' },
      { type: 'spent', tokens: 10, cost: 0.01 },
      { type: 'result', stopReason: 'completed', note: 'ok' },
    ]);
    expect(lead.marks.flatMap((mark) => mark.state ?? [])).toEqual(['running', 'waiting', 'running']);
    const first = await api.get(`runs/${lead.run}/list?limit=1`);
    const second = await api.get(`runs/${lead.run}/list?limit=1&after=${first.next}`);
    expect([first.children, second.children, second.next]).toEqual([[lead], [aide], null]);
  });

  it('keeps a NUL and half a surrogate pair in a label and an output', async () => {
    const odd = 'a\u0000b\ud800c';
    const { api, launch } = await setUpDashboard(() => odd);
    const [{ output, label }] = (await launch([{ prompt: 'go', label: odd }]).done).json;
    expect(output).toContain('\u0000');
    expect((await api.children())[label].marks.at(-1).note).toBe(output);
  });

  it('gives a log in pages, and the text of the step in flight from the process that owns it', async () => {
    const finish = deferred();
    const { api, launch } = await setUpDashboard(() => ({ text: 'So far', until: finish.promise }));
    const run = launch([{ prompt: 'write' }]);
    await eventually(api.children).toHaveProperty('write');
    const path = `children/${(await api.children()).write.id}/history`;
    await eventually(() => api.get(path)).toMatchObject({ streaming: 'So far', child: { state: 'running' } });

    finish.resolve();
    await run.done;
    const [first, rest, whole] = await Promise.all(['?limit=2', '?from=2', ''].map((query) => api.get(path + query)));
    expect([first.next, rest.next, whole.streaming]).toEqual([2, null, '']);
    expect([...first.events, ...rest.events]).toEqual(whole.events);
    expect(whole.events.at(-1).result.output).toBe('So far');
  });

  it("shows a dead owner's children as suspended", async () => {
    const { api, launch } = await setUpDashboard(() => ({ then: 'hang' }), { concurrency: 1 });
    const run = launch(tasks(2));
    const states = async () => Object.values(await api.children()).map(({ state }) => state);
    await eventually(states).toEqual(['running', 'queued']);
    run.process.kill('SIGKILL');
    await run.done;
    expect(await states()).toEqual(['suspended', 'suspended']);
    expect((await api.get('runs')).runs[0].state).toBe('suspended');
  });

  it('shows a store that was copied in, but reaches no owner that it names and takes no action', async () => {
    const { api, launch, work } = await setUpDashboard(() => ({ text: 'private', then: 'hang' }));
    launch([{ prompt: 'a' }]);
    await eventually(api.children).toMatchObject({ a: { state: 'running' } });
    const filter = (path: string) => !path.includes('owners');
    cpSync(join(work.cwd, '.offshoot'), join(work.cwd, 'copy'), { recursive: true, filter });

    const copy = (await startUi(work, '--state', 'copy')).api;
    const { a } = await copy.children();
    expect(await copy.get(`children/${a.id}/history`)).toMatchObject({ child: { state: 'suspended' }, streaming: '' });
    expect(await copy.post(`children/${a.id}/kill`)).toMatchObject({
      status: 403,
      body: { error: { code: 'READ_ONLY' } },
    });
    expect((await api.children()).a.state).toBe('running');
  });
});

describe('the event stream', () => {
  const childrenIn = (messages) => messages.flatMap(({ event, data }) => (event === 'children' ? data : []));

  it('resumes after a dropped connection, even on another server, with each mark exactly once', async () => {
    const finish = deferred();
    const { api, launch, work } = await setUpDashboard(() => ({ text: 'ok', until: finish.promise }));
    const run = launch(tasks(5));
    const before = await api.events('after=0', ({ event }) => event === 'children');
    finish.resolve();
    await run.done;
    const other = (await startUi(work)).api;
    const after = await other.events('after=0', ({ event }) => event === 'runs', { 'last-event-id': before.at(-1).id });

    const streamed = childrenIn([...before, ...after]);
    const stored = Object.values(await api.children());
    expect(stored).toHaveLength(5);
    for (const { id, marks } of stored) {
      expect(streamed.flatMap((child) => (child.id === id ? child.marks : []))).toEqual(marks);
    }
  });

  it('keeps to one run when asked, and tells when its owner dies', async () => {
    const { api, launch } = await setUpDashboard(({ prompt }) => (prompt === 'other' ? 'ok' : { then: 'hang' }));
    await launch([{ prompt: 'other' }]).done;
    const run = launch([{ prompt: 'mine' }]);
    await eventually(api.children).toMatchObject({ mine: { state: 'running' } });
    const seen = await api.events(`after=0&run=${(await api.children()).mine.run}`, ({ event, data }) => {
      if (event === 'children') run.process.kill('SIGKILL');
      return data.followed?.state === 'suspended';
    });
    expect(childrenIn(seen).map(({ label }) => label)).toEqual(['mine']);
  });
});
