import type { Clock } from '../../src/util/clock.js';

/** Shorter than the default timeout, so that letting it pass stops only the children that were given it. */
export const TIMEOUT = 60_000;

/** A clock that stands still until the test moves it. */
export class TestClock implements Clock {
  private time = Date.now();
  private readonly timers = new Set<{ ms: number; due: number; run(): void }>();
  /** The delay of every timer that was set, in order. */
  readonly delays: number[] = [];

  /** A timer of at most `skipUpTo` ms needs no help: the clock jumps to it. That suits a test with backoff in it. */
  constructor(private readonly skipUpTo = -1) {}

  now = () => this.time;
  monotonic = () => this.time;

  after(ms: number, run: () => void) {
    const timer = { ms, due: this.time + Math.max(0, ms), run };
    this.timers.add(timer);
    this.delays.push(ms);
    if (ms <= this.skipUpTo) setImmediate(() => this.timers.has(timer) && this.advanceTo(timer.due));
    return () => void this.timers.delete(timer);
  }

  /** Runs the timers that fall due meanwhile, in order. */
  advance(ms: number) {
    this.advanceTo(this.time + ms);
  }

  /** Waits until a timer with this delay is set, and lets it run out. */
  async expire(ms: number) {
    for (;;) {
      const timer = [...this.timers].find((each) => each.ms === ms);
      if (timer) return this.advanceTo(timer.due);
      await new Promise(setImmediate);
    }
  }

  /** Jumps from timer to timer until `work` is done. It is for work that waits on nothing else. */
  async runUntil<T>(work: Promise<T>): Promise<T> {
    let isDone = false;
    void Promise.allSettled([work]).then(() => {
      isDone = true;
    });
    for (await new Promise(setImmediate); !isDone; await new Promise(setImmediate))
      this.advanceTo(this.next()?.due ?? this.time);
    return work;
  }

  private next() {
    return [...this.timers].sort((a, b) => a.due - b.due)[0];
  }

  private advanceTo(end: number) {
    for (let timer = this.next(); timer && timer.due <= end; timer = this.next()) {
      this.timers.delete(timer);
      this.time = timer.due;
      timer.run();
    }
    this.time = end;
  }
}
