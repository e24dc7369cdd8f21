import { describe, expect, it } from 'vitest';
import { deferred } from '../../../src/util/deferred.js';
import { apiOf, eventually, setUpDashboard, startUi } from './support.js';

describe('the server', () => {
  it('listens on loopback, and answers the API only with its own token', async () => {
    const { api, origin, work } = await setUpDashboard(() => 'ok');
    expect(origin).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
    const another = (await startUi(work)).token;
    for (const authorization of ['', 'Bearer ', `Bearer ${another}`]) {
      for (const [method, path] of [
        ['GET', '/api/runs'],
        ['GET', '/api/events'],
        ['POST', '/api/runs/a/kill'],
      ]) {
        expect((await api.send(method, path, { headers: { authorization } })).status).toBe(401);
      }
    }
    expect((await api.send('GET', '/api/runs')).status).toBe(200);
  });

  it('refuses another Host or Origin, even with the token', async () => {
    const { api, origin } = await setUpDashboard(() => 'ok');
    const status = async (headers, path = '/api/runs') => (await api.send('GET', path, { headers })).status;
    for (const host of ['site.test', 'localhost.site.test', '127.0.0.1.site.test:80']) {
      expect([await status({ host }), await status({ host }, '/')]).toEqual([403, 403]);
    }
    for (const origin of ['http://site.test', 'null', 'http://127.0.0.1:1']) expect(await status({ origin })).toBe(403);
    expect(await status({ origin })).toBe(200);
    expect(await status({ host: 'localhost:8000', origin: 'http://localhost:8000' })).toBe(200);
  });

  it("serves the page under a strict policy, with its libraries' licences, and no other file", async () => {
    const { api } = await setUpDashboard(() => 'ok');
    const policy = (await api.send('GET', '/')).headers['content-security-policy'];
    expect(policy).toContain("default-src 'none'");
    expect(policy).not.toMatch(/unsafe|data:|\*/);
    expect((await api.send('GET', '/licenses.txt')).body).toMatch(/^preact \d[\s\S]*^uplot \d[\s\S]*Copyright/m);
    expect((await api.send('GET', '/tsconfig.json')).status).toBe(404);
  });

  it('says what is wrong with a request, and goes on serving', async () => {
    const { api } = await setUpDashboard(() => 'ok');
    const prompt = (body: string) => api.send('POST', '/api/children/a/prompt', { body });
    expect((await api.get('runs?limit=0')).error.message).toMatch(/^limit:/);
    expect((await api.get('events?after=soon')).error.message).toMatch(/^after:/);
    expect((await api.get('children/a/kill')).error.message).toContain('POST /api/children/ID/kill');
    expect((await prompt('{')).body.error.message).toContain('not valid JSON');
    expect((await prompt('x'.repeat(33 * 2 ** 20))).status).toBe(413);
    expect((await prompt('\ufeff{"message":"hi"}\r\n')).body.error.code).toBe('NOT_FOUND');
  });

  it('refuses a port that is taken, and a run that does not exist', async () => {
    const { work, origin } = await setUpDashboard(() => 'ok');
    const taken = await work.run(['ui', '--port', new URL(origin).port]);
    expect(taken).toMatchObject({ status: 2, stderr: expect.stringContaining('Choose another port') });
    expect(await work.run(['ui', 'nothing'])).toMatchObject({ status: 2, stderr: expect.stringContaining('no run') });
  });
});

describe('run --ui', () => {
  async function apiIn(command, stream: 'stdout' | 'stderr') {
    let printed = '';
    command.process[stream].on('data', (part) => {
      printed += part;
    });
    await command.printed(/&run=\w+\s/, stream);
    const [, origin, token] = /(http:\S+)\/#token=([\w-]+)/.exec(printed);
    return apiOf(origin, token);
  }

  it('serves while the run goes, keeps standard output for results, and ends with the run', async () => {
    const finish = deferred();
    const { launch } = await setUpDashboard(() => ({ text: 'ok', until: finish.promise }));
    const run = launch([{ prompt: 'a' }], '--ui');
    await eventually((await apiIn(run, 'stderr')).children).toMatchObject({ a: { state: 'running' } });
    finish.resolve();
    expect(await run.done).toMatchObject({ status: 0, json: [{ output: 'ok' }] });
  });

  it("stays up at a terminal until Ctrl-C, and keeps the run's exit status", async () => {
    const { work } = await setUpDashboard(() => ({ status: 400 }));
    const run = work.start(['run', '-p', 'a', '--config', 'config.json', '--ui'], { terminal: true, input: null });
    const api = await apiIn(run, 'stdout');
    await run.printed('still up');
    expect((await api.children()).a.stopReason).toBe('error');
    run.process.stdin.write('\x03');
    expect((await run.done).status).toBe(1);
  });
});
