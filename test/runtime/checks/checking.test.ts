import { existsSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { fleet } from '../../support/cluster.js';
import { branchOf, inRepository, shellModel } from '../../support/edits.js';
import { call, collect, never, openRuntime, provider, setUp, tasks } from '../../support/runtime.js';
import { eventually, parts, recite } from '../../support/script.js';
import { git, repository } from '../../support/workspace.js';

describe('a check', () => {
  it('reads the answer, and its failure goes back to the same child', async () => {
    const { run, model } = await setUp(({ step }) => (step === 0 ? '41' : '42'));
    const result = await run({ prompt: 'p', check: 'read n; echo "got $n"; test $n = 42' });
    expect(result).toMatchObject({ stopReason: 'completed', output: '42', usage: { steps: 2 } });
    expect(result.check).toEqual({ passed: true, rounds: 2, output: 'got 42' });
    expect(model.requests[1]).toMatchObject({ firstPrompt: 'p', prompt: expect.stringContaining('got 41') });
  });

  it('ends as check-failed after its rounds, which share one budget', async () => {
    const { run } = await setUp(() => 'wrong');
    const check = 'echo no; false';
    expect(await run({ prompt: 'p', check })).toMatchObject({
      stopReason: 'check-failed',
      check: { passed: false, rounds: 3, output: 'no' },
      usage: { steps: 3 },
    });
    const capped = await run({ prompt: 'p', check, rounds: 9, budget: { maxSteps: 2 } });
    expect(capped).toMatchObject({ stopReason: 'max-steps', check: { rounds: 2 } });
  });

  it('reads structured output as JSON, and asks for it anew', async () => {
    const { run } = await setUp(({ step }) => call('structured_output', { n: step }));
    const outputSchema = { type: 'object', properties: { n: { type: 'number' } } };
    const result = await run({ prompt: 'p', outputSchema, check: `grep '"n":1'` });
    expect(result).toMatchObject({ stopReason: 'completed', structured: { n: 1 }, check: { rounds: 2 } });
  });

  it('keeps its count over a suspension, and starts it again on a retry', async () => {
    let holds = true;
    const { runtime, config, model } = await setUp(({ step }) => (step === 2 && holds ? never : `answer ${step}`));
    const { run } = await runtime.start(undefined, { prompt: 'p', check: 'grep 3' });
    await eventually(() => expect(model.requests).toHaveLength(3));
    await runtime.suspend();
    holds = false;
    const next = await openRuntime(config);
    expect(await collect(next.resume(run))).toMatchObject([{ stopReason: 'check-failed', output: 'answer 2' }]);
    expect(await collect(next.resume(run, { retry: ['check-failed'] }))).toMatchObject([{ output: 'answer 3' }]);
  });

  it('fails a round when it takes too long', async () => {
    const { run } = await setUp(() => 'ok');
    const result = await run({ prompt: 'p', check: 'sleep 600', checkTimeout: '300ms', rounds: 1 });
    expect(result).toMatchObject({
      stopReason: 'check-failed',
      check: { output: expect.stringContaining('timed out') },
    });
  });

  it('runs no more at once than checkConcurrency', async () => {
    const { runtime } = await setUp(() => 'ok', { checkConcurrency: 1, sandbox: 'full-access' });
    const results = await collect(runtime.fanOut(tasks(5, { check: 'mkdir busy && sleep 0.1 && rmdir busy' })));
    expect(results.map(({ check }) => check.rounds)).toEqual([1, 1, 1, 1, 1]);
  });

  it('gets one round on a provider that cannot go on', async () => {
    const runtime = await openRuntime();
    runtime.registerProvider(provider('once', async () => ({ output: 'no' })));
    const { result } = await runtime.start('once', { prompt: 'p', check: 'grep yes' });
    expect(await result).toMatchObject({ stopReason: 'check-failed', check: { rounds: 1 } });
  });

  it('leaves nothing of its own on the branch', async () => {
    const { run, cwd } = await inRepository(
      { a: 'old', b: 'old' },
      shellModel(() => 'echo new > a'),
    );
    const result = await run({ isolation: 'worktree', check: 'echo x > report; echo x >> a; rm b' });
    expect(git(cwd, 'diff', '--name-status', 'main', branchOf(result))).toBe('M\ta');
    expect(git(cwd, 'show', `${branchOf(result)}:a`)).toBe('new');
  });
});

describe('a check that cannot run', () => {
  it.each(['no-such-program --all', 'echo "unclosed'])('costs no model call: %s', async (check) => {
    const { runtime, model } = await setUp(() => 'ok');
    const results = await collect(runtime.fanOut(tasks(3, { check })));
    for (const result of results)
      expect(result).toMatchObject({ stopReason: 'error', diagnostic: expect.stringContaining('cannot run') });
    expect(model.requests).toEqual([]);
  });

  it('stops the others as soon as one child meets it', async () => {
    const { runtime, model } = await setUp(({ prompt }) => (prompt === 'task 0' ? 'ok' : never), { concurrency: 2 });
    const results = await collect(runtime.fanOut(tasks(8, { check: './missing.sh' })));
    expect(results.map(({ diagnostic }) => diagnostic)).toEqual(Array(8).fill(expect.stringContaining('missing.sh')));
    expect(model.requests.length).toBeLessThanOrEqual(2);
  });

  it('stops no task that has another folder or other values', async () => {
    const cwd = repository({ 'a/test.sh': 'true', 'b/other': '' });
    const { runtime } = await setUp(() => 'ok', { cwd, concurrency: 1 });
    const byFolder = ['b', 'a'].map((folder) => ({ prompt: 'x', cwd: folder, check: 'bash test.sh' }));
    const byValue = ['b', 'a'].map((input) => ({ prompt: 'x', input, check: 'bash {}/test.sh' }));
    const results = await collect(runtime.resume((await runtime.submit([...byFolder, ...byValue])).run));
    const reasons = results.sort((a, b) => a.index - b.index).map(({ stopReason }) => stopReason);
    expect(reasons).toEqual(['error', 'completed', 'error', 'completed']);
  });

  it('is not one whose script the child was to write', async () => {
    const { run } = await setUp(() => 'ok');
    expect((await run({ prompt: 'Write build.sh', check: './build.sh' })).stopReason).toBe('check-failed');
  });
});

describe("a model's check", () => {
  const delegating = (args) => parts({ top: [call('subagent', { description: 'd', prompt: 'sub', ...args }), recite] });

  it.each([
    ['read-only', 'touch inside', 'inside'],
    ['workspace-write', 'touch ../outside; cat .env', '../outside'],
  ])('is held to its sandbox: %s', async (sandbox, check, path) => {
    const { run, cwd } = await inRepository({ '.env': 'KEY=hush' }, delegating({ check }), { sandbox: 'full-access' });
    const { output } = await run({ prompt: 'top', delegate: true, sandbox });
    expect(output).toMatch(/check="(passed|failed)"/);
    expect(output).not.toContain('hush');
    expect(existsSync(`${cwd}/${path}`)).toBe(false);
  });

  it('is refused if the model may run no command', async () => {
    const { run, cwd } = await inRepository({ a: '' }, delegating({ check: 'touch ran' }));
    const { output } = await run({ prompt: 'top', delegate: true, toolFilter: { deny: ['bash'] } });
    expect(output).toContain('may not run commands');
    expect(existsSync(`${cwd}/ran`)).toBe(false);
  });
});

describe('escalation', () => {
  const script = shellModel(({ body }) => (body.model === 'strong' ? 'echo good > a' : 'echo junk > junk'));
  const task = { prompt: 'work', check: 'grep -q good a', rounds: 2, escalate: ['strong'], isolation: 'worktree' };

  it('starts afresh on the next model, and counts all that was spent', async () => {
    const { run, cwd, model } = await inRepository({ a: 'bad' }, script);
    const result = await run(task);
    expect(result).toMatchObject({ stopReason: 'completed', check: { rounds: 1 }, usage: { steps: 6 } });
    expect(result.attempts.map(({ stopReason }) => stopReason)).toEqual(['check-failed', 'completed']);
    expect(model.requests.find(({ body }) => body.model === 'strong').step).toBe(0);
    expect(git(cwd, 'diff', '--name-only', 'main', branchOf(result))).toBe('a');
  });

  it("gives the next model the project's instructions too", async () => {
    const { run, model } = await inRepository({ a: 'bad', 'AGENTS.md': 'Indent with tabs.' }, script);
    expect((await run(task)).stopReason).toBe('completed');
    const instructed = model.requests.filter(({ raw }) => raw.includes('Indent with tabs.'));
    expect([...new Set(instructed.map(({ body }) => body.model))]).toEqual(['weak', 'strong']);
  });

  it('is refused where the failed edits could not be taken back', async () => {
    const { run } = await inRepository({ a: 'bad' }, script);
    await expect(run({ ...task, isolation: undefined })).rejects.toThrow('isolation: worktree');
  });

  it('is not for other failures, and refuses an unknown name', async () => {
    const { run, model } = await inRepository({ a: 'bad' }, () => ({ status: 401 }));
    expect((await run(task)).stopReason).toBe('error');
    expect(model.requests.map(({ body }) => body.model)).not.toContain('strong');
    await expect(run({ ...task, escalate: 'strnog' })).rejects.toThrow('strong');
  });

  it('works on a cluster, which runs the check where the files are', async () => {
    const cwd = repository({ a: 'bad' });
    const { run, hire, model } = await fleet(script, { home: { cwd, sandbox: 'workspace-write' } });
    const models = { default: { baseUrl: model.url, model: 'weak' }, strong: { baseUrl: model.url, model: 'strong' } };
    await hire('w', { cwd: repository({ a: 'bad' }), sandbox: 'workspace-write', models });
    for (const bestOf of [1, 2]) {
      const result = await run({ ...task, bestOf });
      expect(result).toMatchObject({ stopReason: 'completed', check: { passed: true, rounds: 1 } });
      const { diff } = result.artifacts.find(({ type }) => type === 'patch');
      expect([diff.includes('+good'), diff.includes('junk')]).toEqual([true, false]);
    }
  });
});

describe('bestOf', () => {
  const inTurn = (...answers) => {
    let n = 0;
    return () => answers[n++];
  };

  it('takes the most common answer, with the cost of all', async () => {
    const { run } = await setUp(inTurn('Lyon', 'Paris', 'paris.'), { concurrency: 1 });
    expect(await run({ prompt: 'p', bestOf: 3 })).toMatchObject({ output: 'Paris', treeUsage: { steps: 3 } });
  });

  it('takes the first to pass, stops the rest, and leaves one branch', async () => {
    const script = shellModel(inTurn(never, 'echo junk > junk', 'echo good > a'));
    const { run, cwd } = await inRepository({ a: 'bad' }, script);
    const result = await run({ bestOf: 3, check: 'grep -q good a', rounds: 1 });
    expect(result).toMatchObject({ stopReason: 'completed', check: { passed: true } });
    expect(git(cwd, 'branch', '--format=%(refname:short)').split('\n')).toEqual(['main', branchOf(result)]);
    expect(git(cwd, 'diff', '--name-only', 'main', branchOf(result))).toBe('a');
    expect(git(cwd, 'status', '-s')).toBe('');
  });

  it('shows a judge the edits of those that pass', async () => {
    const work = shellModel(inTurn('echo good one > a', 'echo evil > a', 'echo good two > a'));
    const script = (request) => {
      if (!request.prompt.startsWith('Pick two')) return work(request);
      expect(request.prompt).not.toContain('evil');
      const winner = request.prompt.split('<candidate ').findIndex((text) => text.includes('+good two'));
      return call('structured_output', { winner });
    };
    const { run, cwd } = await inRepository({ a: 'bad' }, script);
    const result = await run({ bestOf: 3, check: 'grep -q good a', rounds: 1, judge: 'Pick two' });
    expect(result).toMatchObject({ stopReason: 'completed', treeUsage: { steps: 7 } });
    expect(git(cwd, 'show', `${branchOf(result)}:a`)).toBe('good two');
  });

  it('is escalated once all candidates have failed', async () => {
    const { run } = await inRepository({ a: '' }, ({ body }) => body.model, { sandbox: 'read-only' });
    const task = { bestOf: 2, check: 'grep strong', rounds: 1 };
    expect(await run(task)).toMatchObject({ stopReason: 'check-failed', output: 'weak', check: { passed: false } });
    expect(await run({ ...task, escalate: 'strong' })).toMatchObject({ stopReason: 'completed', output: 'strong' });
  });

  it('asks no finished candidate again after a suspension', async () => {
    const { runtime, config, model } = await setUp(inTurn('a', 'b', never, 'b'), { concurrency: 1 });
    const { run } = await runtime.start(undefined, { prompt: 'p', bestOf: 3 });
    await eventually(() => expect(model.requests).toHaveLength(3));
    await runtime.suspend();
    expect(await collect((await openRuntime(config)).resume(run))).toMatchObject([{ output: 'b' }]);
    expect(model.requests).toHaveLength(4);
  });

  it('does not keep a process from its own candidates', async () => {
    const runtime = await openRuntime({ concurrency: 1, sandbox: 'read-only' });
    const settings = { resident: true, concurrency: 1, capabilities: { sandbox: true } };
    runtime.registerProvider(provider('agent', async () => ({ output: 'yes' }), settings));
    const results = await collect(runtime.fanOut(tasks(3, { provider: 'agent', bestOf: 2 })));
    expect(results.map(({ output }) => output)).toEqual(['yes', 'yes', 'yes']);
  });
});
