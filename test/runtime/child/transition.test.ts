import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { textBlocks } from '../../../src/contract/message.js';
import { NO_USAGE } from '../../../src/contract/usage.js';
import { inheritedLength, isOpen } from '../../../src/runtime/child/status.js';
import { initialStatus, replay, transition } from '../../../src/runtime/child/transition.js';
import { readStore } from '../../../src/store/reader.js';
import { temporaryFolder } from '../../support/runtime.js';

const descriptorOf = (mode) => ({
  id: 'a',
  mode,
  seedLength: 0,
  profile: {
    route: [{ provider: 'one' }, { provider: 'two' }],
    tools: [{ name: 'gather', waits: true }, { name: 'note' }],
  },
});

const used = (inputTokens) => ({ ...NO_USAGE, steps: 1, inputTokens });
const input = (text, mailIds = []) => ({ type: 'input', content: textBlocks(text), mailIds });
const state = (state) => ({ type: 'state', state });
const stop = (kind, stopReason = 'aborted') => ({ type: 'stop', kind, cause: { stopReason, diagnostic: kind } });
const result = (stopReason = 'completed') => ({ type: 'result', result: { stopReason, treeUsage: NO_USAGE } });
const message = (id) => ({ type: 'mail', mail: { kind: 'message', id, content: textBlocks(id) } });
const notice = (id) => ({ type: 'mail', mail: { kind: 'notice', id, from: 'b', turn: 1, wakes: true } });
const returned = (name, content = '') => ({ type: 'tool-result', result: { callId: name, name, content } });
const calling = (...names) => ({
  type: 'reply',
  content: names.map((name) => ({ type: 'tool-call', id: name, name, arguments: '{}' })),
});

/** Each event comes 10 ms after the one before it. */
const after = (events, mode = 'continuable') =>
  [input('task'), ...events].reduce(
    (status, event) => transition(status, event, status.at + 10),
    initialStatus(descriptorOf(mode), 0),
  );

describe('a turn', () => {
  it.each([
    ['foreground', [], 'ended'],
    ['continuable', [], 'idle'],
    ['continuable', [stop('interrupt')], 'idle'],
    ['continuable', [stop('kill')], 'ended'],
  ])('of a %s child, after %j, leaves it %s', (mode, events, expected) => {
    expect(after([...events, result()], mode)).toMatchObject({ state: expected, stop: undefined });
  });

  it('keeps the first cause, and the strongest kind of stop', () => {
    expect(after([stop('failure', 'timeout'), stop('kill'), stop('interrupt')]).stop).toEqual({
      kind: 'kill',
      cause: { stopReason: 'timeout', diagnostic: 'failure' },
    });
  });

  it('counts waiting as elapsed but not as worked, and the queue and a suspension as neither', () => {
    const states = ['running', 'waiting', 'suspended', 'queued', 'running', 'waiting'];
    expect(after(states.map(state))).toMatchObject({ elapsedMs: 30, workedMs: 20 });
  });

  it('starts again from its task on a fallback, and keeps what it has spent', () => {
    const failed = { provider: 'one', stopReason: 'error', diagnostic: '' };
    const status = after([{ ...calling('note'), usage: used(7) }, input('more'), { type: 'fallback', failed }]);
    expect(status).toMatchObject({ routeIndex: 1, input: textBlocks('task'), called: [], turnUsage: used(7) });
  });

  it('gets a whole budget from a retry, in place of its result', () => {
    const retry = { type: 'retry', descriptor: descriptorOf('foreground') };
    expect(after([{ type: 'usage', usage: used(7) }, result('error'), retry], 'foreground')).toMatchObject({
      state: 'queued',
      turn: 1,
      results: [],
      turnUsage: NO_USAGE,
      usageBeforeRetry: { own: used(7) },
    });
  });

  it('lets no fork inherit a call without its result', () => {
    const events = [calling('gather', 'note'), returned('note'), returned('gather')];
    const lengths = [1, 2, 3].map((count) => inheritedLength(after(events.slice(0, count)), 'steps'));
    expect(lengths).toEqual([2, 2, 5]);
  });
});

describe('the inbox', () => {
  it('pauses its messages after an interrupt, until another comes', () => {
    const events = [message('m'), stop('interrupt'), result('aborted')];
    expect([after(events).messagesPaused, after([...events, message('n')]).messagesPaused]).toEqual([true, false]);
  });

  it('keeps a notice from waking a child that has just failed', () => {
    expect(after([notice('n'), stop('failure'), result('timeout')]).inbox).toMatchObject([{ wakes: false }]);
  });

  it('remembers which turn took a message', () => {
    expect(after([message('m'), result(), input('m', ['m'])]).delivered).toEqual(new Map([['m', 2]]));
  });
});

describe("a step's room for results", () => {
  it('is used by the tools that wait for children, whatever they are called', () => {
    const events = [calling('gather', 'note'), returned('gather', 'four'), returned('note', 'not a result')];
    expect([after(events).shownResultChars, after([...events, calling()]).shownResultChars]).toEqual([4, 0]);
  });

  it('is used by the same tools as ever in a store of the first format', () => {
    const folder = temporaryFolder();
    copyFileSync(join(import.meta.dirname, '../../store/fixtures/format-1.db'), join(folder, 'store.db'));
    const store = readStore(folder);
    const tasks = store.runs().flatMap(({ id }) => [...store.tasks(id)]);
    const parent = replay(
      store.history(tasks.find(({ id }) => store.descendantsOf(id).some(({ index }) => index === null)).id),
    );
    store.close();
    const names = parent.descriptor.profile.tools.map(({ name }) => name);
    const counted = names.filter(
      (name) => transition(parent, returned(name, 'x'), 0).shownResultChars > parent.shownResultChars,
    );
    expect(counted).toEqual(['subagent', 'fan_out', 'job_output']);
  });
});

it('changes no earlier status, replays in pieces, and keeps its counts, under any order of events', () => {
  const event = fc.oneof(
    fc.constantFrom('queued', 'running', 'waiting', 'suspended').map(state),
    fc.constantFrom('interrupt', 'failure', 'kill').map((kind) => stop(kind)),
    fc.nat(100).map((tokens) => ({ type: 'usage', usage: used(tokens) })),
    fc.constantFrom('m', 'n').chain((id) => fc.constantFrom(message(id), notice(id), input('more', [id]))),
    fc.constantFrom(calling(), calling('gather', 'note'), returned('gather', 'x'), result(), result('aborted')),
  );
  const property = fc.property(fc.array(event, { maxLength: 60, size: 'max' }), fc.nat(60), (events, cut) => {
    const log = [{ type: 'descriptor', descriptor: descriptorOf('continuable'), at: 0 }];
    let status = replay(log);
    for (const each of events) {
      // The runtime records these only in an open turn, and nothing for a child that has ended.
      if (status.state === 'ended' || (!isOpen(status) && ['state', 'result'].includes(each.type))) continue;
      const before = structuredClone(status);
      const next = transition(status, each, status.at + 10);
      expect(status).toEqual(before);
      expect(next.results.length).toBe(next.turn - Number(isOpen(next)));
      expect([next.step.open >= 0, next.workedMs <= next.elapsedMs]).toEqual([true, true]);
      if (status.stop && isOpen(next)) expect(next.stop.cause).toBe(status.stop.cause);
      log.push({ ...each, at: next.at });
      status = next;
    }
    expect(replay(log.slice(cut), replay(log.slice(0, cut)))).toEqual(status);
    expect(status.seq).toBe(log.length);
    expect(status.totalUsage.inputTokens).toBe(log.reduce((sum, { usage }) => sum + (usage?.inputTokens ?? 0), 0));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
