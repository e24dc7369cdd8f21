import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { describe, expect, it, onTestFinished } from 'vitest';
import { temporaryFolder } from '../support/runtime.js';
import { eventually } from '../support/script.js';
import { audit } from './audit.mjs';
import { processesLeft } from './processes.mjs';
import { auditWaits } from './waits-audit.mjs';

const tokens = (inputTokens) => ({ inputTokens, outputTokens: 0 });

/** What a run of three tasks leaves if nothing is amiss. Its first supervisor was killed after one result. */
function soundRun() {
  const results = [
    { label: 'leaf t0', stopReason: 'completed', output: '<t0 wrote>' },
    { label: 'foreground t1', stopReason: 'completed', output: '<t1 heard t1.0,t1.1,t1.2>' },
    { label: 'faulty f0 spin', stopReason: 'timeout', output: '' },
  ].map((result, index) => ({
    ...result,
    index,
    usage: tokens(index < 2 ? 150 : 0),
    treeUsage: tokens(index < 2 ? 150 : 0),
  }));
  const leaves = [0, 1, 2].map((index) => ({ label: `leaf t1.${index}`, stopReason: 'completed', usage: tokens(0) }));
  return {
    plan: { tasks: results.map(({ label }) => ({ label })), children: 6 },
    printed: [[{ ...results[0] }], results],
    listed: structuredClone([...results, ...leaves]),
    effects: ['t0', 't1.0', 't1.1', 't1.2'],
    usage: tokens(300),
    seen: { tokens: 300, repaid: [] },
  };
}

const failed = (run) => Object.entries(audit(run)).flatMap(([check, found]) => (found.length > 0 ? check : []));
const set = (target, changes) => Object.assign(target, changes);

it('finds nothing in a sound run', () => expect(failed(soundRun())).toEqual([]));

it.each([
  ['a task with no result', 'results lost', (run) => run.printed[1].pop()],
  ['a child with an open turn', 'results lost', (run) => set(run.listed[2], { stopReason: null })],
  ['a child that was never started', 'results lost', (run) => run.listed.pop()],
  ['a result that is printed twice', 'results doubled', (run) => run.printed[1].push(run.printed[1][0])],
  ['a result that has changed', 'results doubled', (run) => set(run.printed[0][0], { output: '<t0 unsure>' })],
  ['a child that was started twice', 'results doubled', (run) => run.listed.push(run.listed[3])],
  ['a repeated effect', 'results doubled', (run) => run.effects.push('t0')],
  ['a step that was paid for again', 'results doubled', (run) => run.seen.repaid.push('leaf t0 step 0')],
  ['a bystander', 'healthy children that did not complete', (run) => set(run.listed[3], { stopReason: 'crashed' })],
  ['an effect that was only claimed', 'wrong results', (run) => run.effects.shift()],
  ['a child that was not heard', 'wrong results', (run) => set(run.printed[1][1], { output: '<t1 heard t1.0,t1.2>' })],
  ['a fault with the wrong stop reason', 'wrong results', (run) => set(run.printed[1][2], { stopReason: 'crashed' })],
  ['output that was not charged', 'wrong totals', (run) => set(run.seen, { tokens: 310 })],
  ['a charge for nothing', 'wrong totals', (run) => set(run.seen, { tokens: 280 })],
  ['an attempt that the list lacks', 'wrong totals', (run) => set(run.listed[0], { usage: tokens(0) })],
  ['an attempt that a result lacks', 'wrong totals', (run) => set(run.printed[1][1], { treeUsage: tokens(0) })],
])('counts %s under "%s"', (_, check, spoil) => {
  const run = soundRun();
  spoil(run);
  expect(failed(run)).toEqual([check]);
});

describe('an exemption', () => {
  /** A sound run with this in place of its last task. */
  function withResult(result) {
    const run = soundRun();
    set(run.printed[1][2], result);
    return run;
  }
  const talker = (turns, ending = '') => ({
    label: 'talker t2',
    output: `<t2 heard ${turns.map((turn) => `t2.0.${turn}`)}>${ending}`,
  });
  const crashed = (fault, diagnostic) => ({ label: `faulty f0 ${fault}`, stopReason: 'crashed', diagnostic });
  const REFUSED = ' and a refusal';
  const KILLED = 'It lost its host 3 times inside a tool. It was ended by SIGKILL.';

  it.each([
    talker(['listener', 'one', 'two']),
    talker(['listener', 'one', 'two'], REFUSED),
    talker(['listener', 'two'], REFUSED),
    talker(['two'], REFUSED),
    crashed('spin', KILLED),
    crashed('lateThrow', 'late'),
    { label: 'leaf t2', output: '<t2 unsure>' },
  ])('lets %j pass', (result) => expect(failed(withResult(result))).toEqual([]));

  it.each([
    talker(['listener', 'two']),
    talker(['listener', 'two', 'two'], REFUSED),
    talker(['listener', 'one', 'one', 'two'], REFUSED),
    talker(['listener', 'one'], REFUSED),
    talker(['two', 'two'], REFUSED),
    { label: 'foreground t2', output: '<t2 heard t2.0,t2.0.two> and a refusal' },
    crashed('spin', KILLED.replace('3', '2')),
    crashed('spin', KILLED.replace('SIGKILL', 'SIGABRT')),
    crashed('throw', KILLED),
    { label: 'faulty f0 lateThrow', stopReason: 'timeout' },
    { label: 'leaf t2', output: '<t0 unsure>' },
  ])('does not cover %j', (result) => expect(failed(withResult(result))).toEqual(['wrong results']));

  it.each([
    [{ stopReason: 'error', diagnostic: 'HTTP 401' }, []],
    [{ stopReason: 'error', diagnostic: 'HTTP 500' }, ['results doubled']],
    [{ stopReason: 'crashed', diagnostic: 'HTTP 401' }, ['results doubled']],
  ])('lets a retry change only a result whose key was refused: %j', (earlier, checks) => {
    const run = soundRun();
    set(run.printed[0][0], earlier);
    expect(failed(run)).toEqual(checks);
  });

  it.each([
    [303, []],
    [304, ['wrong totals']],
    [286, []],
    [285, ['wrong totals']],
  ])('lets a charge of 300 stand for a bill of %i only within its margin', (billed, checks) => {
    expect(failed(set(soundRun(), { seen: { tokens: billed, repaid: [] } }))).toEqual(checks);
  });

  it('of a leaf that is unsure does not cover a second effect', () => {
    const run = withResult({ label: 'leaf t2', output: '<t2 unsure>' });
    run.effects.push('t2', 't2');
    expect(failed(run)).toEqual(['results doubled']);
  });
});

it.runIf(process.platform === 'linux')('finds a process that is left, even in a session of its own', async () => {
  const home = temporaryFolder();
  const left = spawn('sleep', ['600'], { env: { HOME: home, PATH: process.env.PATH }, detached: true });
  onTestFinished(() => left.kill());
  await eventually(async () => expect(await processesLeft(home, 0)).toEqual([`${left.pid} sleep\0${600}\0`]));
  left.kill();
  await once(left, 'exit');
  expect(await processesLeft(home, 0)).toEqual([]);
});

describe('a run with approvals and batches', () => {
  const sound = () => ({
    names: ['t0', 't1'],
    results: [
      { label: 't0', output: '<t0 refused>' },
      { label: 't1', output: '<t1 wrote>' },
    ],
    effects: ['t1'],
    early: [],
    askedAgain: [],
    paid: ['t0 step 0', 't1 step 0'],
    usage: tokens(20),
    servedTokens: 20,
  });
  const found = (run) => Object.entries(auditWaits(run)).flatMap(([check, all]) => (all.length > 0 ? check : []));

  it('has no finding if it is sound', () => expect(found(sound())).toEqual([]));

  it.each([
    ['a refused call that ran', 'calls that ran unapproved', (run) => run.effects.push('t0')],
    ['a call that ran before its answer', 'calls that ran unapproved', (run) => run.early.push('t1')],
    ['a repeated call', 'calls that ran twice', (run) => run.effects.push('t1')],
    ['a question that came back', 'answers lost', (run) => run.askedAgain.push('t1')],
    ['a task with no result', 'answers lost', (run) => run.results.pop()],
    ['an allowed call that was refused', 'answers lost', (run) => set(run.results[1], { output: '<t1 refused>' })],
    ['a step in two batches', 'requests paid for twice', (run) => run.paid.push('t0 step 0')],
    ['a reply that was not counted', 'wrong totals', (run) => set(run, { servedTokens: 21 })],
  ])('shows %s', (_, check, spoil) => {
    const run = sound();
    spoil(run);
    expect(found(run)).toEqual([check]);
  });
});
