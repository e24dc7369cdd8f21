import fc from 'fast-check';
import { expect, it, vi } from 'vitest';
import { compose } from '../../../src/compose.js';
import { resolveConfig } from '../../../src/config/resolve.js';
import { createEngine } from '../../../src/runtime/engine.js';
import { runtimeOf } from '../../../src/runtime/runtime.js';
import { WriterThread } from '../../../src/store/writer-thread.js';
import { provider, temporaryFolder } from '../../support/runtime.js';

// The test looks into the engine's store and trees.
vi.mock('../../../src/runtime/engine.js', { spy: true });

const tick = () => new Promise(setImmediate);
const MODES = [{}, { run_in_background: true }, { continuable: true }];

const action = fc.oneof(
  { weight: 2, arbitrary: fc.record({ type: fc.constant('start'), continuable: fc.boolean() }) },
  { weight: 6, arbitrary: fc.record({ type: fc.constant('delegate'), who: fc.nat(), mode: fc.nat(2) }) },
  { weight: 5, arbitrary: fc.record({ type: fc.constant('complete'), who: fc.nat() }) },
  { weight: 3, arbitrary: fc.record({ type: fc.constantFrom('send', 'report', 'collect', 'step'), who: fc.nat() }) },
  {
    weight: 3,
    arbitrary: fc.record({ type: fc.constantFrom('interrupt', 'kill', 'overrun', 'throw'), who: fc.nat() }),
  },
  { weight: 4, arbitrary: fc.constant({ type: 'flush' }) },
  { weight: 1, arbitrary: fc.constant({ type: 'restart' }) },
);

/** A real runtime and store, with a provider whose every turn does as the test says. */
class World {
  ids = [];
  events = [];
  sent = [];
  pending = [];
  /** Turns that are free to act. */
  ready = new Set();
  isFinishing = false;
  calls = 0;

  constructor(config) {
    this.config = config;
  }

  async boot() {
    this.shared = await compose(this.config);
    this.runtime = runtimeOf(this.shared, new WriterThread(this.config.state));
    this.engine = createEngine.mock.results.at(-1).value;
    const capabilities = { depthLimit: true, sandbox: true, delegate: true };
    this.runtime.registerProvider(
      provider('puppet', (turn) => this.play(turn), { capabilities, prepareContinuable() {} }),
    );
    this.runtime.on('subagent/start', ({ id }) => this.events.push({ id, type: 'start' }));
    this.runtime.on('subagent/end', ({ id, result }) => this.events.push({ id, type: 'end', result }));
  }

  async play(turn) {
    if (!this.ids.includes(turn.descriptor.id)) this.ids.push(turn.descriptor.id);
    const step = () => turn.reserve({ inputTokens: 100, outputLimit: 100, maxRetries: 0 });
    const call = async (name, args) => {
      const id = `${this.calls++}`;
      const output = await turn.wait(turn.call({ id, name, arguments: JSON.stringify(args) }));
      turn.report({ type: 'tool-result', result: { callId: id, name, ...output } });
      return output;
    };
    for (let open = await step(); open && !turn.signal.aborted; open = await step()) {
      const puppet = {};
      const order = await new Promise((resolve) => {
        puppet.obey = resolve;
        if (this.isFinishing) resolve({ type: 'complete' });
        turn.signal.addEventListener('abort', () => resolve({ type: 'stopped' }));
        this.ready.add(puppet);
      });
      this.ready.delete(puppet);
      if (order.type === 'stopped') return;
      if (order.type === 'throw') throw new Error('thrown');
      open.finish({
        content: [{ type: 'text', text: 'said' }],
        finish: order.type === 'overrun' ? 'length' : 'stop',
        usage: { inputTokens: 100, outputTokens: 10 },
      });
      if (order.type === 'complete') return;
      if (order.type === 'delegate') await call('subagent', { description: 'x', prompt: 'x', ...MODES[order.mode] });
      if (order.type === 'report')
        await call('report', { message: 'news', delivery: order.who % 2 ? 'wakeup' : 'quiet' });
      if (order.type === 'collect') {
        const { agents } = JSON.parse((await call('list_agents', {})).content.replace(/^[^{].*/, '{"agents":[]}'));
        if (agents.length > 0)
          await call('job_output', { subagent_ids: agents.map(({ subagent_id }) => subagent_id), wait: 'any' });
      }
    }
  }

  async act(order) {
    const { runtime } = this;
    const id = this.ids[order.who % this.ids.length];
    if (order.type === 'start') {
      const { id, run } = await runtime.start('puppet', {
        prompt: 'x',
        continuable: order.continuable,
        budget: { tokens: 1e6 },
      });
      this.pending.push({ id, run });
    } else if (order.type === 'flush') await this.engine.store.flushed().then(tick);
    else if (order.type === 'restart') await this.restart();
    else if (order.type === 'send' && id) {
      const message = { id, text: `message ${this.sent.length}` };
      this.sent.push(message);
      message.done = runtime.followup(id, message.text).then(
        () => Object.assign(message, { isAcknowledged: true }),
        (error) => expect(['NOT_RESUMABLE', 'DRAINING']).toContain(error.code),
      );
    } else if ((order.type === 'interrupt' || order.type === 'kill') && id) {
      runtime[order.type](id).catch((error) => expect(error.code).toBe('DRAINING'));
    } else [...this.ready][order.who % this.ready.size]?.obey(order);
  }

  async restart() {
    await this.runtime.suspend();
    await this.boot();
    for (const { run } of this.pending) void this.runtime.resume(run).next();
    await this.engine.store.flushed();
  }

  async finish() {
    this.isFinishing = true;
    for (const puppet of this.ready) puppet.obey({ type: 'complete' });
    await Promise.all(this.sent.map(({ done }) => done));
    for (const { run } of this.pending) for await (const _ of this.runtime.resume(run));
    await this.runtime.idle();
  }
}

function check(world, logs) {
  for (const [id, log] of logs) {
    const ofType = (type) => log.filter((event) => event.type === type);
    const { descriptor } = log[0];
    const seen = world.events.filter((event) => event.id === id);
    const results = ofType('result').map(({ result }) => result);

    // One result a turn, one pair of events an activation, and each result announced once.
    expect(results.map(({ turn }) => turn)).toEqual(results.map((_, index) => index + 1));
    expect(results.length).toSatisfy((count) => (descriptor.mode === 'continuable' ? count >= 1 : count === 1));
    expect(seen.map(({ type }) => type).join()).toMatch(/^start,end(,start,end)*$/);
    expect(seen.flatMap(({ result }) => (result && !result.suspended ? result : []))).toEqual(results);

    // Messages are read once and in order. Only a kill, or an interrupt with no send after it, leaves any unread.
    const sent = world.sent.filter((message) => message.id === id);
    const stored = ofType('mail').flatMap(({ mail }) => (mail.kind === 'message' ? mail.content[0].text : []));
    const read = ofType('input').flatMap(({ content }) =>
      content.map(({ text }) => text).filter((text) => text.startsWith('message')),
    );
    expect(stored).toEqual(
      sent.filter(({ text, isAcknowledged }) => isAcknowledged || stored.includes(text)).map(({ text }) => text),
    );
    expect(read).toEqual(stored.slice(0, read.length));
    const wasAborted = ofType('stop').some(({ kind, cause }) => kind === 'kill' || cause.stopReason === 'aborted');
    if (!wasAborted) expect(read).toEqual(stored);

    // Each notice comes once and is taken at most once, and none that should have woken the child is left.
    const taken = [...ofType('input'), ...ofType('collected')].flatMap(({ mailIds = [] }) => mailIds);
    const mail = ofType('mail').map((event) => event.mail);
    expect(new Set(taken).size).toBe(taken.length);
    expect(new Set(mail.map((each) => each.id)).size).toBe(mail.length);
    if (ofType('stop').every(({ kind }) => kind === 'interrupt')) {
      expect(mail.filter((each) => each.kind === 'notice' && each.wakes && !taken.includes(each.id))).toEqual([]);
    }

    // A child's first turn ends before the turn that started it does, unless that one was only interrupted.
    const parentLog = logs.get(descriptor.parentSession) ?? [];
    if (parentLog.length === 0 || parentLog.some(({ type, kind }) => type === 'stop' && kind === 'interrupt')) continue;
    const ends = world.events.filter(({ result }) => result && !result.suspended).map((event) => event.id);
    expect(ends.indexOf(id)).toBeLessThan(ends.lastIndexOf(descriptor.parentSession));
  }
}

it('keeps its promises under any order of starts, sends, stops, failures and restarts', async () => {
  const property = fc.asyncProperty(
    fc.integer({ min: 1, max: 4 }),
    fc.array(action, { minLength: 40, maxLength: 120 }),
    async (concurrency, actions) => {
      const world = new World(
        resolveConfig({ cwd: temporaryFolder(), agents: [], concurrency, delegate: true, defaultProvider: 'puppet' }),
      );
      await world.boot();
      try {
        const allowances = new Set();
        for (const each of [{ type: 'start', continuable: true }, ...actions]) {
          await world.act(each);
          await tick();
          for (const { account } of world.engine.trees.all)
            for (const allowance of account.allowances) allowances.add(allowance);
        }
        await world.finish();

        const { store } = world.engine;
        const { slots } = world.shared;
        await tick();
        expect(slots.overall.entries.size).toBe(0);
        expect(
          [...allowances].filter(({ reserved, reservedForSummaries }) => reserved !== 0 || reservedForSummaries !== 0),
        ).toEqual([]);
        const all = world.pending.flatMap(({ id }) => [id, ...store.read.descendantsOf(id).map((child) => child.id)]);
        check(world, new Map(all.map((id) => [id, store.read.history(id)])));
      } finally {
        await world.runtime.close();
      }
    },
  );
  await fc.assert(property, {
    seed: Number(process.env.SEED ?? 1),
    numRuns: Number(process.env.RUNS ?? 25),
    endOnFailure: true,
  });
});
