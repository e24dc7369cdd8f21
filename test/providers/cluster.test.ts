import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { describe, expect, it, onTestFinished } from 'vitest';
import { z } from 'zod';
import { project } from '../support/cli.js';
import { fleet, startWorker } from '../support/cluster.js';
import { call, collect, event, FAULTY_TOOLS, never, openRuntime, tasks, temporaryFolder } from '../support/runtime.js';
import { calls, eventually, gate, recite, subagent } from '../support/script.js';
import { scriptOf } from '../support/workflow.js';

const tokens = ({ inputTokens, outputTokens }) => inputTokens + outputTokens;
const many = (count, prompt) =>
  Array.from({ length: count }, (_, index) => ({ description: `${index}`, prompt: `${prompt} ${index}` }));

function clientOf({ url }) {
  const client = new Redis(url);
  onTestFinished(() => client.disconnect());
  return client;
}

describe('a subtree on a worker', () => {
  it("may be a workflow's agent, or hold a workflow", async () => {
    const inner = scriptOf('phase("Far"); return agent("leaf")', 'inner');
    const { hire, runtime } = await fleet(
      { lead: [call('workflow', { script: inner }), recite] },
      { home: { delegate: true, maxDepth: 4 }, worker: { maxDepth: 4 } },
    );
    await hire('one');
    const body =
      'phase("Near"); return [await agent("a", { model: "haiku" }), await agent("lead", { delegate: true })]';
    const { id, value } = await (await runtime.workflow(scriptOf(body))).result;
    expect(value).toEqual(['a done', expect.stringContaining('leaf done')]);
    expect((await runtime.listDescendants(id)).map(({ label, phase, where }) => `${label} ${phase} ${where}`)).toEqual([
      'a Near one',
      'lead Near one',
      'inner undefined one',
      'leaf Far one',
    ]);
  });

  it('delegates, forks, reports and takes messages there, and is mirrored here with its place', async () => {
    const { hire, run, runtime, requestsOf } = await fleet({
      root: [
        calls(subagent('plain'), subagent('talker', { continuable: true })),
        (request) =>
          request.prompt === 'forked' ? 'unused' : calls(subagent('forked', { provider: 'fork', inherit: 'steps' })),
        'summed',
      ],
      talker: [call('report', { message: 'on it' }), 'talked'],
    });
    await hire('one');
    const seen = [];
    for (const name of ['subagent/start', 'subagent/end']) runtime.on(name, ({ id }) => seen.push(`${name} ${id}`));
    const result = await run({ prompt: 'root', delegate: true });
    const below = await runtime.listDescendants(result.id);
    expect(result).toMatchObject({ stopReason: 'completed', provider: 'fleet', output: 'summed' });
    expect(below.map(({ label, stopReason, where }) => `${label} ${stopReason} ${where}`)).toEqual(
      ['plain', 'talker', 'forked'].map((label) => `${label} completed one`),
    );
    expect(tokens(result.treeUsage)).toBe([result, ...below].reduce((sum, { usage }) => sum + tokens(usage), 0));
    expect(seen.toSorted()).toEqual(
      [result, ...below].flatMap(({ id }) => [`subagent/end ${id}`, `subagent/start ${id}`]).sort(),
    );
    expect(requestsOf('root').at(-1).raw).toMatch(/on it.*talked/s);
    await expect(runtime.followup(below[1].id, 'more')).rejects.toMatchObject({ code: 'NOT_RESUMABLE' });
  });

  it("runs on its provider's model, at the task's effort or else the worker's", async () => {
    const { hire, models, model, redis, config } = await fleet(() => 'Done.');
    await hire(
      'one',
      { models: { ...models, big: { ...models.default, model: 'large' } } },
      { args: ['--effort', 'high'] },
    );
    const providers = { fleet: { type: 'cluster', url: redis.url, model: 'big' } };
    const runtime = await openRuntime({ ...config, providers });
    for (const effort of ['low', undefined]) await (await runtime.start('fleet', { prompt: 'x', effort })).result;
    expect(model.requests.map(({ body }) => `${body.model} ${body.reasoning_effort}`)).toEqual([
      'large low',
      'large high',
    ]);
  });

  it('can be the child of a local parent, which gets its reports', async () => {
    const { hire, config, models, requestsOf } = await fleet({
      parent: [calls(subagent('remote', { provider: 'fleet', run_in_background: true })), 'waiting'],
      remote: [call('report', { message: 'from afar' }), 'remote answer'],
    });
    await hire('one');
    const local = await openRuntime({ ...config, models });
    await (await local.start('spawn', { prompt: 'parent', delegate: true })).result;
    expect(requestsOf('parent').at(-1).raw).toMatch(/from afar.*remote answer/s);
  });

  it('has a descendant killed from here, and its structured output checked by zod here', async () => {
    const { hire, run, runtime } = await fleet({
      root: [calls(subagent('stuck')), call('structured_output', { n: 1 }), call('structured_output', { n: 2 })],
      stuck: [{ text: 'so far', then: 'hang' }],
    });
    await hire('one');
    const streaming = event(runtime, 'subagent/progress', ({ text }) => text === 'so far');
    const result = run({
      prompt: 'root',
      delegate: true,
      outputSchema: z.object({ n: z.number().refine((n) => n % 2 === 0) }),
    });
    const { id } = await streaming;
    await runtime.kill(id);
    expect((await runtime.history(id)).at(-1).result).toMatchObject({ stopReason: 'aborted', output: 'so far' });
    expect(await result).toMatchObject({ stopReason: 'completed', structured: { n: 2 } });
  });

  it("keeps to the run's caps on tokens and children, across workers", async () => {
    const { hire, runtime } = await fleet(
      {
        task: [
          ({ maxTokens }) => ({
            text: 'word '.repeat(Math.min(400, Math.floor(maxTokens * 0.7))),
            ...call('glob', { pattern: '*' }),
          }),
        ],
        parent: [call('fan_out', { tasks: many(4, 'leaf') }), 'done'],
      },
      { worker: { concurrency: 4 } },
    );
    await Promise.all([hire('one'), hire('two')]);
    const results = await collect(runtime.createRun({ budget: { tokens: 100_000 } }).fanOut(tasks(8)));
    expect(results.map(({ stopReason }) => stopReason)).toEqual(Array(8).fill('token-budget'));
    expect(results.reduce((sum, { usage }) => sum + tokens(usage), 0)).toSatisfy(
      (spent) => spent > 80_000 && spent < 105_000,
    );

    const parents = await collect(
      runtime.createRun({ budget: { children: 10 } }).fanOut(tasks(8, { prompt: 'parent', delegate: true })),
    );
    const children = (await Promise.all(parents.map(({ id }) => runtime.listChildren(id)))).flat();
    expect(children.filter(({ usage }) => usage.steps > 0)).toHaveLength(10);
  });

  it('goes on from its log in a retry, and keeps the child that it had', async () => {
    const { hire, run, runtime } = await fleet({ root: [calls(subagent('below')), recite] });
    await hire('one');
    const first = await run({ prompt: 'root', delegate: true, budget: { maxSteps: 1 } });
    expect(await collect(runtime.resume(first.run, { retry: ['max-steps'], budget: { maxSteps: 2 } }))).toMatchObject([
      { stopReason: 'completed', output: expect.stringContaining('below done') },
    ]);
    expect(await runtime.listChildren(first.id)).toMatchObject([{ stopReason: 'completed' }]);
  });

  it('may not be continuable and delegate at once', async () => {
    const { runtime } = await fleet({});
    await expect(runtime.startContinuable('fleet', { prompt: 'x', delegate: true })).rejects.toMatchObject({
      code: 'UNSUPPORTED_CAPABILITY',
    });
  });
});

describe('finding a worker', () => {
  it('frees a worker for its next task, and shares tasks out between workers', async () => {
    const both = gate();
    let arrived = 0;
    const { hire, runtime } = await fleet(async () => (await (++arrived === 2 ? both.open() : both.opened)) ?? 'ok', {
      worker: { concurrency: 1 },
    });
    await Promise.all([hire('one'), hire('two')]);
    const results = await collect(runtime.fanOut(tasks(40)));
    const places = await Promise.all(
      results.map(async ({ id }) => (await runtime.history(id)).find(({ where }) => where).where),
    );
    expect([results.filter(({ output }) => output === 'ok').length, new Set(places).size]).toEqual([40, 2]);
  });

  it('says what it waits for, with its clock standing, and goes only to a worker that has it', async () => {
    const { hire, runtime, models, run } = await fleet(({ body }) => body.model, {
      home: { sandbox: 'workspace-write' },
    });
    await hire('narrow', { models: { ...models, big: { ...models.default, model: 'big-id' } } });
    await hire('small', { sandbox: 'full-access' });
    const { id, result } = await runtime.start('fleet', { prompt: 'x', model: 'big' });
    await eventually(() =>
      expect(runtime.holdups()).toEqual([
        expect.stringMatching(/Waiting for a worker.*model big, sandbox workspace-write/),
      ]),
    );
    expect((await runtime.history(id)).map(({ type }) => type)).toEqual(['descriptor', 'input']);

    await hire('able', { models: { big: { ...models.default, model: 'big-id' } }, sandbox: 'workspace-write' });
    expect(await result).toMatchObject({ stopReason: 'completed', output: 'big-id' });
    expect((await runtime.history(id)).find(({ where }) => where).where).toBe('able');
    expect(await run({ prompt: 'x', cwd: '..', model: 'big' })).toMatchObject({
      stopReason: 'error',
      diagnostic: expect.stringMatching(/able refused it: cwd/),
    });
  });

  it("sends no key, address or path of the worker's through Redis, and leaves no key of the run there", async () => {
    const { hire, run, redis, models, model, runtime } = await fleet({
      root: [calls(subagent('child')), 'my key is sk-of-the-worker'],
    });
    const monitor = await clientOf(redis).monitor();
    onTestFinished(() => monitor.disconnect());
    let traffic = '';
    monitor.on('monitor', (_, args) => {
      traffic += args.join(' ');
    });
    await hire(
      'one',
      { models: { default: { ...models.default, apiKeyEnv: 'WORKERS_KEY' } } },
      { env: { WORKERS_KEY: 'sk-of-the-worker' } },
    );
    const { output } = await run({ prompt: 'root', delegate: true });
    await runtime.close();
    expect([output, model.requests[0].headers.authorization]).toEqual([
      'my key is [redacted]',
      'Bearer sk-of-the-worker',
    ]);
    await eventually(() => expect(traffic).toContain('my key is'));
    for (const secret of ['sk-of-the-worker', 'WORKERS_KEY', model.url, FAULTY_TOOLS])
      expect(traffic).not.toContain(secret);

    const client = clientOf(redis);
    await eventually(async () => {
      const lasting = await Promise.all(
        (await client.keys('*')).map(async (key) => ((await client.pttl(key)) === -1 ? key.split(':').at(-1) : [])),
      );
      expect(lasting.flat().filter((name) => !['meta', 'id', 'events', 'marker'].includes(name))).toEqual([]);
    });
  });

  it('works with a password and TLS, and never shows the password', async () => {
    const folder = temporaryFolder();
    const [key, cert] = ['key.pem', 'cert.pem'].map((name) => join(folder, name));
    const subject = ['-subj', '/CN=localhost', '-addext', 'subjectAltName=IP:127.0.0.1'];
    execFileSync(
      'openssl',
      ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-keyout', key, '-out', cert, ...subject],
      { stdio: 'ignore' },
    );
    const tls = (port) => [
      '--port',
      0,
      '--tls-port',
      port,
      '--tls-key-file',
      key,
      '--tls-cert-file',
      cert,
      '--tls-auth-clients',
      'no',
    ];
    const { redis, models } = await fleet(() => 'ok', {
      flags: (port) => [...tls(port), '--requirepass', 'p@ss-of-redis'],
    });
    const env = { NODE_EXTRA_CA_CERTS: cert };
    const worker = await startWorker(`rediss://:p%40ss-of-redis@127.0.0.1:${redis.port}`, { models }, { env });
    const { run } = project({
      'c.json': {
        providers: { fleet: { type: 'cluster', url: `rediss://127.0.0.1:${redis.port}`, passwordEnv: 'REDIS' } },
        defaultProvider: 'fleet',
      },
    });
    const attempt = (more) => run(['run', '--prompt', 'x', '--config', 'c.json', '--json'], { env: more });
    const outcomes = [
      await attempt({ ...env, REDIS: 'p@ss-of-redis' }),
      await attempt({ ...env, REDIS: 'wrong-ss-of-redis' }),
      await attempt({ REDIS: 'p@ss-of-redis' }),
    ];
    expect(outcomes.map(({ json }) => json[0].diagnostic)).toEqual([
      null,
      expect.stringContaining('WRONGPASS'),
      expect.stringContaining('self-signed'),
    ]);
    worker.process.kill('SIGTERM');
    expect(JSON.stringify([...outcomes, await worker.done])).not.toContain('ss-of-redis');
  });
});

it("a remote worktree's edits come back as a patch, and survive a change of worker", async () => {
  const git = (cwd, args, input) =>
    execFileSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@localhost', ...args], { cwd, input, stdio: 'pipe' });
  const origin = temporaryFolder({ 'a.txt': 'old\n', '.gitignore': '*.log' });
  for (const args of [['init'], ['add', '.'], ['commit', '-m', 'first']]) git(origin, args);
  const [first, second] = [1, 2].map(() => temporaryFolder());
  for (const folder of [first, second]) git(origin, ['clone', origin, folder]);

  let tries = 0;
  const { hire, runtime } = await fleet(
    {
      edit: [
        calls(
          { name: 'write_file', args: { path: 'a.txt', content: 'né\n' } },
          { name: 'bash', args: { command: "printf 'caf\\351\\n' > latin.txt" } },
        ),
        () => (tries++ === 0 ? never : call('bash', { command: 'cat a.txt > b.txt; echo kept > a.log' })),
        'edited',
      ],
    },
    { home: { sandbox: 'full-access' }, worker: { sandbox: 'full-access' } },
  );
  const one = await hire('one', { cwd: first }, { args: ['--drain', '1ms'] });
  const { result } = await runtime.start('fleet', { prompt: 'edit', isolation: 'worktree' });
  await eventually(() => expect(tries).toBe(1));
  await hire('two', { cwd: second });
  one.process.kill('SIGTERM');

  const { artifacts, stopReason } = await result;
  expect([stopReason, artifacts.flatMap(({ path }) => path ?? []).sort()]).toEqual([
    'completed',
    ['a.txt', 'b.txt', 'latin.txt'],
  ]);
  git(origin, ['apply'], artifacts.find(({ type }) => type === 'patch').diff);
  expect([readFileSync(join(origin, 'b.txt'), 'utf8'), readFileSync(join(origin, 'latin.txt'), 'latin1')]).toEqual([
    'né\n',
    'café\n',
  ]);
  git(origin, ['apply'], artifacts.find(({ type }) => type === 'ignored-files').patch);
  expect(readFileSync(join(origin, 'a.log'), 'utf8')).toBe('kept\n');
  await one.done;
  for (const folder of [first, second])
    expect(git(folder, ['worktree', 'list']).toString().trim().split('\n')).toHaveLength(1);
});

it("a resume needs no key that only a worker's own children use", async () => {
  let tries = 0;
  const { hire, runtime, config, models } = await fleet(({ prompt, step }) => {
    if (prompt === 'help') return tries++ === 0 ? { until: never } : 'helped';
    return step === 0 ? call('subagent', { description: 'aide', prompt: 'help' }) : 'done';
  });
  const keyed = { default: { ...models.default, apiKeyEnv: 'WORKER_KEY' } };
  await hire('one', { models: keyed }, { env: { WORKER_KEY: 'a-key-for-tests' } });
  const { run } = await runtime.start('fleet', { prompt: 'lead', delegate: true });
  await eventually(() => expect(tries).toBe(1));
  await runtime.suspend();
  expect(await collect((await openRuntime(config)).resume(run))).toMatchObject([{ output: 'done' }]);
});
