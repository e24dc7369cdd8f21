import { describe, expect, it } from 'vitest';
import { branchOf, inRepository } from '../../support/edits.js';
import { call, collect, event, setUp } from '../../support/runtime.js';
import { gate } from '../../support/script.js';
import { git } from '../../support/workspace.js';

const isJudge = ({ firstPrompt }) => firstPrompt.startsWith('PICK');
const FAILURE = { status: 400, error: 'Not today' };

describe('a candidate that may write, and changed nothing', () => {
  it.each([{ check: 'true' }, { judge: 'PICK' }, {}])('neither wins nor stops the others, with %j', async (task) => {
    const idleHasEnded = gate();
    let begun = 0;
    const { runtime, run, cwd } = await inRepository({ a: 'bug' }, async ({ step }) => {
      if (step > 0) return 'fixed';
      if (begun++ < 2) return 'I changed nothing';
      await idleHasEnded.opened;
      return call('write_file', { path: 'a', content: 'fixed' });
    });
    let ended = 0;
    void event(runtime, 'subagent/end', () => ++ended === 2).then(idleHasEnded.open);
    const result = await run({ bestOf: 3, ...task });
    expect([result.stopReason, git(cwd, 'show', `${branchOf(result)}:a`)]).toEqual(['completed', 'fixed']);
  });

  it('wins if no other passes', async () => {
    let begun = 0;
    const script = ({ step }) => (step === 0 && begun++ > 0 ? call('write_file', { path: 'a', content: '' }) : 'ok');
    const { run } = await inRepository({ a: 'fine' }, script);
    const result = await run({ bestOf: 2, check: 'test -s a', rounds: 1 });
    expect(result).toMatchObject({ stopReason: 'completed', artifacts: [] });
  });
});

describe('a vote', () => {
  it.each([
    [2, 'completed'],
    [3, 'error'],
  ])('that lost %i of five candidates ends as %s', async (lost, stopReason) => {
    let asked = 0;
    const { run } = await setUp(() => (asked++ < lost ? FAILURE : 'yes'));
    const diagnostic = lost > 2 ? expect.stringMatching(/^3 of its 5 candidates gave no answer.*Not today/) : null;
    expect(await run({ prompt: 'x', bestOf: 5 })).toMatchObject({ stopReason, output: 'yes', diagnostic });
  });
});

describe('a retry pays only for', () => {
  it('the candidates that failed', async () => {
    let asked = 0;
    const { runtime, model } = await setUp(() => (asked++ === 0 ? 'odd' : asked <= 5 ? FAILURE : 'usual'));
    const { run } = await runtime.submit([{ prompt: 'x', bestOf: 5 }]);
    await collect(runtime.resume(run));
    const [result] = await collect(runtime.resume(run, { retry: ['error'] }));
    expect([result.stopReason, result.output, model.requests.length]).toEqual(['completed', 'usual', 9]);
  });

  it('a judge that failed, and keeps only the edits that it then picks', async () => {
    let [begun, judged] = [0, 0];
    const { runtime, model, cwd } = await inRepository({ a: '' }, (request) => {
      if (isJudge(request)) return judged++ === 0 ? FAILURE : call('structured_output', { winner: 2 });
      return request.step > 0 ? 'done' : call('write_file', { path: `new-${begun++}`, content: 'x' });
    });
    const { run } = await runtime.submit([{ prompt: 'x', bestOf: 2, judge: 'PICK' }]);
    const [first] = await collect(runtime.resume(run));
    const [second] = await collect(runtime.resume(run, { retry: ['error'] }));
    const filesOf = ({ artifacts }) => artifacts.flatMap(({ path }) => path ?? []);
    expect([first.stopReason, second.stopReason, model.requests.length]).toEqual(['error', 'completed', 6]);
    expect([...filesOf(first), ...filesOf(second)].sort()).toEqual(['new-0', 'new-1']);
    expect(git(cwd, 'branch', '--format=%(refname:short)').split('\n')).toEqual(['main', branchOf(second)]);
  });
});
