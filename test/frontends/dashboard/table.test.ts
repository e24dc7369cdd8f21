import { describe, expect, it } from 'vitest';
import { deferred } from '../../../src/util/deferred.js';
import { call } from '../../support/runtime.js';
import { eventually, setUpDashboard, setUpTickets } from './support.js';

const queryOf = ({ where = undefined, ...rest }) =>
  new URLSearchParams({ ...rest, ...(where && { where: JSON.stringify(where) }) });

describe("a run's table", () => {
  it('has each input beside its answer, and filters, sorts, counts and downloads as the command line would', async () => {
    const { api, work, results } = await setUpTickets();
    const get = (route, query = {}) => api.get(`runs/${results[0].run}/${route}?${queryOf(query)}`);
    const ids = async (query) => (await get('table', query)).rows.map(({ cells }) => cells[0]).join();

    const { columns, rows, score } = await get('table');
    expect(columns.map(({ name, isAnswer }) => (isAnswer ? `*${name}` : name)).join()).toBe(
      'id,text,category,*intent,*tags,*mood.anger,*stopReason,*expected,*right',
    );
    expect(rows[0].cells.slice(1, 7)).toEqual([
      'My card was charged twice',
      'refund',
      'refund',
      '["money","card"]',
      '9',
      'completed',
    ]);
    expect(rows.map(({ right }) => right)).toEqual([true, true, false, false]);
    expect(score.wrong).toBe(2);
    expect((await work.run(['results'])).stderr).toContain(score.lines.join('\n'));

    expect(await ids({ sort: 'id' })).toBe('1,2,3,10');
    expect(await ids({ sort: 'mood.anger' })).toBe('10,1,2,3');
    expect(await ids({ sort: 'mood.anger', descending: true })).toBe('2,1,10,3');
    expect(await ids({ sort: 'text', from: 2, limit: 1 })).toBe('3');
    expect(await ids({ search: 'MONEY invoice' })).toBe('10');
    expect(await ids({ wrong: true })).toBe('10,3');
    expect(await ids({ where: { id: '1' } })).toBe('1,10');
    expect(await ids({ where: { id: '=1' } })).toBe('1');
    expect(await ids({ where: { tags: '=money', 'mood.anger': '>=9' } })).toBe('1');
    expect(await ids({ where: { 'mood.anger': '<9' } })).toBe('10');
    expect(await ids({ where: { text: '<b>' } })).toBe('2');

    const counted = async (query) =>
      (await get('values', query)).values.map(({ filter, count }) => `${filter} ${count}`);
    expect(await counted({ column: 'tags' })).toEqual(['=money 2', '= 2', '=card 1']);
    expect(await counted({ column: 'intent', wrong: true, where: { intent: '=refund' } })).toEqual([
      '=refund 1',
      '= 1',
    ]);

    expect(await get('download')).toBe((await work.run(['results', '--join'])).stdout.replace(/^\ufeff/, ''));
    expect(await get('download', { wrong: true })).toMatch(/^id,.*\n10,'=1\+1 .*\n3,.*\n$/);
    expect(JSON.parse(await get('download', { format: 'jsonl', search: 'parcel' }))).toMatchObject({
      id: '2',
      mood: { anger: 10 },
    });
    expect(await get('download', { format: 'xlsx' })).toMatch(/^PK/);

    expect((await get('table', { sort: 'intnet' })).error.message).toContain('nearest known one is "intent"');
    expect((await api.send('GET', `/api/runs/${results[0].run}/table?where=1`)).status).toBe(400);
    expect((await api.send('GET', '/api/runs/nothing/table')).status).toBe(404);
  });

  it("drops a task's old answer while it is retried, and leaves out the reduce", async () => {
    const finish = deferred();
    let isMended = false;
    const { api, launch } = await setUpDashboard(({ firstPrompt }) =>
      firstPrompt !== 'bad' ? 'fine' : isMended ? { text: 'mended', until: finish.promise } : { status: 400 },
    );
    const { json } = await launch([{ prompt: 'bad' }, { prompt: 'good' }], '--reduce', 'Sum up', '--ordered').done;
    const cells = async () => (await api.get(`runs/${json[0].run}/table`)).rows.map(({ cells }) => cells.join());
    expect(await cells()).toEqual(['bad,,error', 'good,fine,completed']);
    isMended = true;
    await api.post(`children/${json[0].id}/retry`);
    expect(await cells()).toEqual(['good,fine,completed']);
    finish.resolve();
    await eventually(cells).toEqual(['bad,mended,completed', 'good,fine,completed']);
  });

  it('hides no answer of a task whose schema is not that of the first', async () => {
    const { api, launch } = await setUpDashboard(({ prompt }) =>
      prompt === 'a' ? call('structured_output', { n: 1 }) : 'text',
    );
    const outputSchema = { type: 'object', properties: { n: { type: 'number' } } };
    const [{ run }] = (await launch([{ prompt: 'a', outputSchema }, { prompt: 'b' }]).done).json;
    expect((await api.get(`runs/${run}/table`)).rows.map(({ cells }) => cells[1])).toEqual(['{"n":1}', 'text']);
  });
});

it('a reused task keeps its prompt, its answer and the run that did the work, even once that run is gone', async () => {
  const { api, work, classify, results } = await setUpTickets();
  await classify();
  const [{ id, reusedFrom }] = await classify();
  expect(reusedFrom).toEqual({ run: results[0].run, id: results[0].id });
  expect((await api.get('runs')).runs[0]).toMatchObject({ name: 'tickets', label: 'tickets' });

  await work.run(['gc', '--older-than', '1ms']);
  expect((await api.get('runs')).runs).toHaveLength(1);
  expect((await work.run(['history', id])).stdout).toMatch(
    new RegExp(`input\\n +Classify: My card.*reused from the run ${results[0].run}.*"intent": "refund"`, 's'),
  );
});
