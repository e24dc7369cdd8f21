import { describe, expect, it, onTestFinished } from 'vitest';
import { connect } from '../../frontends/mcp/support.js';
import { project } from '../../support/cli.js';
import { startMockModel } from '../../support/mock-model.js';
import { call, collect, openRuntime, setUp } from '../../support/runtime.js';
import { commitAll, scriptOf } from '../../support/workflow.js';

const TOOLS = `export default [{ name: 'whose', description: 'Says whose work this is', readOnly: true,
  execute: (_, { context }) => 'context ' + JSON.stringify(context ?? null) }];`;

const sub = { description: 'below', prompt: 'BELOW' };
const edit = (line) => ({ prompt: `WRITE ${line}`, isolation: 'worktree' });

/** The top-level tasks that lead to each kind of child, and how its first prompt is known. */
const KINDS = {
  subagent: [[{ prompt: `CALL subagent ${JSON.stringify(sub)}` }], 'BELOW'],
  'child of a fan_out': [[{ prompt: `CALL fan_out ${JSON.stringify({ tasks: [sub] })}` }], 'BELOW'],
  "script's agent": [
    [{ prompt: `CALL workflow ${JSON.stringify({ script: scriptOf('return agent("BELOW")') })}` }],
    'BELOW',
  ],
  candidate: [[{ prompt: 'CANDIDATE', bestOf: 2 }], 'CANDIDATE'],
  judge: [[{ prompt: 'CANDIDATE', bestOf: 2, judge: 'PICK' }], 'PICK'],
  mender: [[edit('a'), edit('b')], 'The edits for the task'],
};

/** The child in question asks for its context for ever, so that only its task's limit on steps ends it. */
const modelFor =
  (mark) =>
  ({ firstPrompt, step }) => {
    if (firstPrompt.startsWith(mark)) return call('whose');
    const [, order, name, args] = /^(\w+) ?(\w*) ?(.*)/s.exec(firstPrompt);
    if (step > 0 || order === 'CANDIDATE') return 'done';
    return order === 'CALL' ? call(name, args) : call('write_file', { path: 'list', content: `${name}\n` });
  };

const merge = { into: 'out' };
const onPrivate = { provider: 'private' };
const settings = { ...onPrivate, context: { tenant: 'acme' }, instructions: false, toolFilter: { deny: ['glob'] } };

/** Each runs the tasks, and then merges their edits. A model's tools cannot set `context`, `instructions` or a filter. */
const INTERFACES = {
  async fanOut({ config, tasks }) {
    const runtime = await openRuntime(config);
    const [{ run }] = await collect(runtime.fanOut(tasks.map((task) => ({ ...task, ...settings }))));
    await runtime.merge(run, merge);
  },
  async 'submit and resume'({ config, tasks }) {
    const whole = tasks.map((task) => ({ ...task, ...settings }));
    const { run } = await (await openRuntime(config)).submit(whole, { merge });
    await collect((await openRuntime(config)).resume(run));
  },
  async 'the command line'({ place, tasks }) {
    place.write(
      'tasks.jsonl',
      tasks.map((task) => ({ ...task, ...settings })),
    );
    await place.run(['run', 'tasks.jsonl', '--config', 'offshoot.json', '--merge', 'out']);
  },
  async 'a workflow'({ config, tasks }) {
    const { context, instructions, toolFilter } = settings;
    const body = `await parallel(args.map(({ prompt, ...options }) => () => agent(prompt, options)));
      return merge({ into: 'out' })`;
    const args = tasks.map((task) => ({ ...task, ...onPrivate, instructions, delegate: true }));
    await (await (await openRuntime(config)).workflow(scriptOf(body), { args, context, toolFilter })).result;
  },
  async 'an MCP client'({ place, tasks }) {
    const { call } = await connect(place, ['--config', 'offshoot.json'], { env: { PATH: '/usr/bin:/bin' } });
    await call('fan_out', { tasks: tasks.map((task) => ({ ...task, ...onPrivate, description: 'top' })) });
    await call('merge_subagents', merge);
  },
};

describe.each(Object.keys(INTERFACES))('under a task from %s', (through) => {
  it.each(Object.keys(KINDS))("a %s keeps its parent's backend, context and limits", async (kind) => {
    const [tasks, mark] = KINDS[kind];
    const [hosted, local] = [await startMockModel(modelFor(mark)), await startMockModel(modelFor(mark))];
    onTestFinished(() => Promise.all([hosted.close(), local.close()]));
    const written = {
      models: { default: { baseUrl: hosted.url, model: 'hosted' }, local: { baseUrl: local.url, model: 'local' } },
      providers: { private: { type: 'spawn', model: 'local' } },
      ...{ sandbox: 'workspace-write', delegate: true, maxDepth: 4, tools: ['./tools.mjs'], budget: { maxSteps: 2 } },
    };
    const place = project({ 'offshoot.json': written, 'tools.mjs': TOOLS, 'AGENTS.md': 'NOTES', list: 'first\n' });
    commitAll(place.cwd);
    await INTERFACES[through]({ place, tasks, config: { ...written, cwd: place.cwd } });

    const own = local.requests.filter(({ firstPrompt }) => firstPrompt.startsWith(mark));
    expect(hosted.requests).toEqual([]);
    expect(Math.max(...own.map(({ step }) => step))).toBe(1);
    if (through === 'an MCP client') return;
    expect(own.at(-1).results).toEqual(['context {"tenant":"acme"}']);
    expect(own.filter(({ raw, tools }) => raw.includes('NOTES') || tools.includes('glob'))).toEqual([]);
  });
});

describe("the run's limit on children", () => {
  const FULL = 'The run has started all 2 of its subagents';

  it('is the same for a model, a script and a candidate, and a dry run', async () => {
    const { runtime } = await setUp(() => 'ok', { runBudget: { children: 2 } });
    const client = await runtime.attach();
    expect((await client.call('fan_out', { tasks: [sub, sub, sub] })).content).toContain(FULL);
    for (const body of ['for (const n of [1, 2, 3]) await agent("x")', 'await agent("x", { bestOf: 2 })']) {
      expect((await (await runtime.workflow(scriptOf(body))).result).diagnostic).toContain(FULL);
      expect((await runtime.planWorkflow(scriptOf(body))).diagnostic).toContain(FULL);
    }
  });

  it("does not count a program's own candidates, in a later process either", async () => {
    const script = ({ firstPrompt, step, results }) =>
      firstPrompt === 'top' ? (step === 0 ? call('subagent', sub) : results[0]) : 'ok';
    const { runtime, config } = await setUp(script, { runBudget: { children: 2 } });
    const top = { prompt: 'top', delegate: true, budget: { tokens: 1 } };
    const { run } = await runtime.submit([{ prompt: 'x', bestOf: 3 }, top]);
    await collect(runtime.resume(run));
    await runtime.close();
    const later = (await openRuntime(config)).resume(run, { retry: ['token-budget'], budget: { tokens: 1e6 } });
    expect((await collect(later))[1].output).toContain('\nok\n');
  });
});

describe("a child that names no model stays on its parent's", () => {
  const models = (url) => ({ default: { baseUrl: url, model: 'hosted' }, local: { baseUrl: url, model: 'local' } });

  it('when it is retried', async () => {
    const { model, config } = await setUp(({ firstPrompt, step }) => {
      if (firstPrompt !== 'top') return step < 3 ? call('glob', { pattern: `${step}` }) : 'ok';
      return step === 0 ? call('subagent', { ...sub, budget: { maxSteps: 3 } }) : 'ok';
    });
    const runtime = await openRuntime({ ...config, models: models(model.url) });
    const { run } = await runtime.submit([{ prompt: 'top', model: 'local', delegate: true, budget: { maxSteps: 1 } }]);
    await collect(runtime.resume(run));
    const before = model.requests.length;
    await collect(runtime.resume(run, { retry: ['max-steps'], budget: { maxSteps: 5 } }));
    expect(model.requests.slice(before).map(({ firstPrompt }) => firstPrompt)).toContain('BELOW');
    expect(new Set(model.requests.map(({ body }) => body.model))).toEqual(new Set(['local']));
  });

  it('after that parent has fallen back', async () => {
    const { model, config } = await setUp(({ body, firstPrompt, step }) => {
      if (body.model === 'hosted') return { status: 401, error: 'Bad key' };
      return firstPrompt === 'top' && step === 0 ? call('subagent', sub) : 'ok';
    });
    const providers = { first: { type: 'spawn', fallback: ['second'] }, second: { type: 'spawn', model: 'local' } };
    const runtime = await openRuntime({ ...config, models: models(model.url), providers });
    const { id, result } = await runtime.start('first', { prompt: 'top', delegate: true });
    await result;
    expect(await runtime.listChildren(id)).toMatchObject([{ model: 'local', stopReason: 'completed' }]);
  });
});
