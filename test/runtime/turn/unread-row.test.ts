import { expect, it } from 'vitest';
import { Recorder } from '../../../providers/external/recorder.js';
import { ResultTally } from '../../../src/frontends/cli/output/summary.js';
import { inRepository } from '../../support/edits.js';
import { call, collect, provider } from '../../support/runtime.js';
import { calls, recite, subagent } from '../../support/script.js';
import { write } from '../../support/workspace.js';

async function reading() {
  const script = (request) => {
    if (request.step > 0) return recite(request);
    const [verb, path] = request.prompt.split(' ');
    return verb === 'delegate' ? calls(subagent(`read_file ${path}`)) : call(verb, { path });
  };
  const setting = await inRepository({ 'x.docx': 'PK\0', '.env': 'A=1', 'a.txt': 'a' }, script, {
    sandbox: 'read-only',
  });
  write(setting.cwd, { '../beside.md': '42' });
  return setting;
}

it.each([
  ['../beside.md', {}],
  ['../beside.md', { isolation: 'worktree' }],
  ['.env', {}],
  ['x.docx', {}],
  ['x.docx', { bestOf: 2 }],
  ['x.docx', { prompt: 'delegate ./x.docx', delegate: true }],
])("ends a task that cannot read its row's file %s, before its model can guess: %j", async (file, more) => {
  const { run, model } = await reading();
  const result = await run({ prompt: `read_file ${file}`, input: { file }, ...more });
  expect(result).toMatchObject({ stopReason: 'error', diagnostic: expect.stringContaining(`could not read ${file}`) });
  expect(model.requests.filter(({ step }) => step > 0)).toEqual([]);
});

it('reads the file again on a retry', async () => {
  const { run, runtime, cwd } = await reading();
  const first = await run({ prompt: 'read_file x.docx', input: 'x.docx' });
  const retry = () => collect(runtime.resume(first.run, { retry: ['error'] }));
  expect(await retry()).toMatchObject([{ stopReason: 'error' }]);
  write(cwd, { 'x.docx': 'text now' });
  expect(await retry()).toMatchObject([{ stopReason: 'completed', output: '1\ttext now' }]);
});

it('does the same for an external agent', async () => {
  const { run, runtime } = await reading();
  const start = async (turn) => {
    const recorder = new Recorder(turn, 'agent');
    recorder.call('1', 'Read', { file_path: `${turn.cwd}/x.docx` });
    recorder.result('1', turn.prompt, true);
    return { output: 'a guess' };
  };
  runtime.registerProvider(provider('agent', start, { capabilities: { sandbox: true } }));
  const after = async (prompt) => (await run({ prompt, input: 'x.docx', provider: 'agent' })).stopReason;
  expect(await after('This tool cannot read binary files.')).toBe('error');
  expect(await after('The file is too long; use offset.')).toBe('completed');
});

it('lets a task go on after any other failed call, and the summary counts those that were denied one', async () => {
  const { run } = await reading();
  const tally = new ResultTally(5);
  for (const [label, input] of [
    ['read_file .env', 'a.txt'],
    ['write_file a.txt', 'a.txt'],
    ['read_file x.docx', 'a.txt'],
    ['read_file ../none', '../none'],
    ['read_file none', 'none'],
  ])
    tally.add(await run({ prompt: label, label, input }));
  expect(tally.failures).toEqual([]);
  expect(tally.summary().at(-1)).toContain(
    '3 tasks had tool calls denied: read_file .env, write_file a.txt, read_file ../none',
  );
});
