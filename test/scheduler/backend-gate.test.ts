import fc from 'fast-check';
import { beforeEach, describe, expect, it } from 'vitest';
import { BackendGate } from '../../src/scheduler/backend-gate.js';
import { sleep } from '../../src/util/abort.js';
import { TestClock } from '../support/clock.js';

const MINUTE = 60_000;
const { signal } = new AbortController();

let clock;
let logged;
let gate;
function reset() {
  clock = new TestClock();
  logged = [];
  const log = (level, message) => logged.push(`${level}: ${message}`);
  gate = new BackendGate('backend', {
    clock,
    log,
    redact: (text) => text.replace('secret', '[key]'),
    maxWait: 15 * MINUTE,
  });
}
beforeEach(reset);

const failure = (kind, more = {}) => ({
  kind,
  said: 'No, secret',
  cause: { stopReason: 'error', diagnostic: 'No.' },
  isRetry: false,
  isLastTry: false,
  ...more,
});
const permits = (count) => Array.from({ length: count }, () => gate.tryEnter());

/**
 * Runs `count` tasks of one call, `concurrency` at a time. `troubleOf` gives the backend's answer to a call: a kind of
 * trouble after 5 ms, or nothing for a success after 100 ms. A task retries a failure of its own four times.
 */
async function simulate(count, concurrency, troubleOf) {
  const seen = { failures: 0, failed: [], busy: [] };
  let next = 0;
  let busy = 0;
  async function completes(task) {
    for (let retries = 0; !gate.refusal; ) {
      const permit = gate.tryEnter() ?? (await gate.enter(signal));
      if (!permit) continue;
      const kind = troubleOf({ busy, task });
      if (!kind) seen.busy.push(++busy);
      await sleep(kind ? 5 : 100, undefined, clock);
      if (!kind) {
        busy--;
        permit.served();
        return true;
      }
      seen.failures++;
      const isLastTry = retries === 4 || kind === 'refusing';
      if (permit.failed(failure(kind, { isRetry: retries > 0, isLastTry }))) continue;
      if (isLastTry) break;
      await sleep(250 * 2 ** retries++, undefined, clock);
    }
    return false;
  }
  const caller = async () => {
    while (next < count) {
      const task = next++;
      if (!(await completes(task))) seen.failed.push(task);
    }
  };
  await clock.runUntil(Promise.all(Array.from({ length: concurrency }, caller)));
  return seen;
}

/** Trouble of this kind for `ms`, from one second on. */
function outage(kind, ms) {
  const start = clock.now() + 1000;
  return () => (clock.now() >= start && clock.now() < start + ms ? kind : undefined);
}

describe('a rate limit', () => {
  it('settles near what the backend takes, and seldom probes past it', async () => {
    const { failures, busy } = await simulate(2000, 64, ({ busy }) => (busy < 6 ? undefined : 'limited'));
    expect(busy).toHaveLength(2000);
    expect(failures).toBeLessThan(90);
    expect(busy.slice(-500).filter((level) => level === 6).length).toBeGreaterThan(50);
  });

  it('is logged once for all the calls that are refused together, and so is its end', () => {
    for (const permit of permits(2)) permit.failed(failure('limited', { retryAfterMs: 1000 }));
    clock.advance(1000);
    gate.tryEnter().served();
    gate.tryEnter().served();
    expect(logged).toEqual(['info: A backend is paused', 'info: A backend serves again']);
  });

  it('that ends after maxWait is not waited for, and the backend is left alone until then', () => {
    const until = new Date(clock.now() + 60 * MINUTE).toISOString();
    gate.tryEnter().failed(failure('limited', { retryAfterMs: 60 * MINUTE }));
    expect(gate.refusal).toMatchObject({ diagnostic: expect.stringContaining(until), outage: { until } });
    for (let minute = 0; minute < 60; minute++) {
      expect(gate.tryEnter()).toBeUndefined();
      clock.advance(MINUTE);
    }
    expect(gate.tryEnter()).toBeDefined();
  });

  it('is forgotten once nobody has asked for a while', () => {
    gate.tryEnter().failed(failure('limited'));
    clock.advance(60 * MINUTE);
    gate.tryEnter().failed(failure('limited'));
    expect(gate.refusal).toBeUndefined();
  });
});

describe.each(['limited', 'down', 'failing'])('a backend that is %s for everyone', (kind) => {
  it('is probed, loses no task, and gets all its callers back', async () => {
    const { failed, failures, busy } = await simulate(3000, 100, outage(kind, 10 * MINUTE));
    expect(failed).toEqual([]);
    expect(failures).toBeLessThan(150);
    expect(Math.max(...busy.slice(-1000))).toBe(100);
  });

  it('is given up on after maxWait, and not asked again for each task', async () => {
    const start = clock.now();
    const { failed, failures } = await simulate(1000, 10, outage(kind, Number.POSITIVE_INFINITY));
    expect(failed).toHaveLength(900);
    expect(failures).toBeLessThan(70);
    expect(clock.now() - start).toBeCloseTo(15 * MINUTE, -4);
    expect(logged.filter((line) => line.startsWith('warn'))).toEqual(['warn: Gave up on a backend']);
  });
});

describe('an outage', () => {
  it('is not ended by a call that began before it', () => {
    gate.tryEnter().served();
    const [old, refused] = permits(2);
    refused.failed(failure('down'));
    old.served();
    void gate.enter(signal);
    expect(gate.holdup).toMatch(/^Outage of backend: paused for .*, 1 waiting for up to 15m.*No, \[key\]$/);
  });

  it('is given up on however long each probe takes', async () => {
    gate.tryEnter().served();
    for (let probes = 0; probes < 5; probes++) {
      const permit = gate.tryEnter() ?? (await clock.runUntil(gate.enter(signal)));
      clock.advance(4 * MINUTE);
      permit.failed(failure('down'));
    }
    expect(gate.refusal).toBeDefined();
  });

  it('takes back a permit that was given before it', () => {
    const [held, refused] = permits(2);
    expect(held.confirm()).toBe(true);
    refused.failed(failure('limited'));
    expect(held.confirm()).toBe(false);
  });

  it('lets work that has begun go first, and then new tasks one at a time, as they get slots', async () => {
    gate.tryEnter().served();
    gate.tryEnter().failed(failure('down'));
    const entered = new Map();
    for (const name of ['new 1', 'new 2', 'begun'])
      void gate.enter(signal, name !== 'begun').then((permit) => entered.set(name, permit));
    const after = async (step) => [await step(), await Promise.resolve(), [...entered.keys()]][2];
    expect(await after(() => clock.advance(MINUTE))).toEqual(['begun']);
    expect(await after(() => entered.get('begun').served())).toEqual(['begun', 'new 1']);
    expect(await after(() => entered.get('new 1').confirm())).toEqual(['begun', 'new 1', 'new 2']);
  });
});

it('fails only the tasks that always draw a server error, without waiting for maxWait', async () => {
  const scene = fc.record({
    bad: fc.uniqueArray(fc.nat(99), { maxLength: 30 }),
    concurrency: fc.integer({ min: 4, max: 32 }),
  });
  const property = fc.asyncProperty(scene, async ({ bad, concurrency }) => {
    reset();
    const { failed } = await simulate(200, concurrency, ({ task }) => (bad.includes(task) ? 'failing' : undefined));
    expect(failed.sort()).toEqual(bad.sort());
    expect(logged).not.toContain('warn: Gave up on a backend');
  });
  await fc.assert(property, { seed: 1, numRuns: 15 });
});

it('does not take a few server errors among many slow calls for an outage', () => {
  gate.tryEnter().served();
  const waits = permits(100).flatMap((permit, index) => (index % 10 ? [] : permit.failed(failure('failing'))));
  expect(waits).toEqual(Array(10).fill(false));
});

it('does not wait for an address that never answered, nor ask it for each task', async () => {
  const start = clock.now();
  const { failed, failures } = await simulate(1000, 10, () => 'down');
  expect([failed.length, failures < 60, clock.now() - start < 5000]).toEqual([1000, true, true]);
});

describe('a backend that refuses everyone', () => {
  it('is not asked again for each task', async () => {
    const { failed, failures } = await simulate(1000, 10, outage('refusing', Number.POSITIVE_INFINITY));
    expect([failed.length, failures < 15]).toEqual([900, true]);
    expect(gate.refusal).toEqual({ stopReason: 'error', diagnostic: 'No.', outage: { backend: 'backend' } });
  });

  it('is asked again a little later, by one call, and is waited for if that is only rate limited', async () => {
    await simulate(10, 1, () => 'refusing');
    clock.advance(2000);
    const [probe, second] = permits(2);
    expect(second).toBeUndefined();
    expect([probe.failed(failure('limited')), gate.refusal]).toEqual([true, undefined]);
  });
});

describe('silence', () => {
  it('is taken for a queue while the backend serves others, and fewer calls are sent at once', () => {
    const [served, working, ...queued] = permits(6);
    served.served();
    expect(queued.map((permit) => permit.unanswered(failure('failing')))).toEqual(Array(4).fill(true));
    expect(gate.tryEnter()).toBeUndefined();
    working.served();
    expect(gate.tryEnter()).toBeDefined();
  });

  it('is not taken for a queue if the backend answers nobody', () => {
    expect(permits(6).map((permit) => permit.unanswered(failure('failing')))).toEqual(Array(6).fill(false));
    expect(permits(6)).not.toContain(undefined);
  });
});
