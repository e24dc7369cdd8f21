import { setImmediate as nextTick } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { shortPath } from '../../../config/text.js';
import { formatDuration, GUARDS } from '../../../contract/budget.js';
import { excessOf, refuseExcess } from '../../../contract/limits.js';
import type { StopCause } from '../../../contract/result.js';
import type { Call, FromThread, Script, Start, ThreadData } from '../../../contract/script.js';
import type { ScriptEnd, ScriptHost, ScriptText, Settle } from '../../../contract/workflow.js';
import { unlessAborted } from '../../../util/abort.js';
import { deferred } from '../../../util/deferred.js';
import { messageOf } from '../../../util/errors.js';
import { load } from '../../../util/files/paths.js';
import { oneLine } from '../../../util/text.js';
import { Outcomes } from './outcomes.js';
import { parseScript } from './parse.js';

/** Claude Code's limit on the items of one `parallel` or `pipeline`. It rises with the limit on agents. */
const MAX_ITEMS = 4096;
/** A script only steers its agents, so one that computes for longer than this is in an endless loop. */
const COMPUTE_MS = 30_000;
const COMPUTE_MS_PER_AGENT = 10;
const WATCH_MS = 250;
const CALLS_PER_TICK = 128;
const MAX_OFFER = 64;
/** The engine must reach its own limit on recursion, which a script can catch, before the thread's stack is full. */
const STACK_MB = 64;

export interface ScriptRun extends ScriptText {
  args: unknown;
  host: ScriptHost;
  signal?: AbortSignal;
  memoryMb?: number;
  computeMs?: number;
}

/** Runs a script in a thread of its own. It gives nothing if `signal` aborts first. */
export async function runScript(run: ScriptRun): Promise<ScriptEnd | undefined> {
  const thread = new ScriptThread(run);
  try {
    return await unlessAborted(thread.ended.promise, run.signal);
  } finally {
    await thread.close();
  }
}

function scriptOf({ text, file }: ScriptText): Script {
  const parsed = parseScript(text);
  return { ...parsed, text, shownAs: file ? shortPath(file) : parsed.name };
}

class ScriptThread {
  readonly ended = deferred<ScriptEnd>();
  private readonly worker: Worker;
  private readonly watch: NodeJS.Timeout;
  private readonly outcomes = new Outcomes();
  /** So that all the calls of one script run the same text, even if an agent edits its file. */
  private readonly scripts = new Map<string, Script>();
  private calls = 0;
  private agents = 0;
  private delivered = 0;
  /** Waking the thread costs more than an outcome does, so it is offered about as many at once as it last took. */
  private offerSize = 1;
  /** The script waits, and each of its calls has been looked up, so no earlier outcome can turn up. */
  private isWaiting = false;
  private isClosed = false;

  constructor(private readonly run: ScriptRun) {
    const { text, file, args, host, memoryMb = GUARDS.memoryMb } = run;
    const maxItems = Math.max(MAX_ITEMS, host.maxAgents);
    const start: Start = { ...scriptOf({ text, file }), args, maxItems, tokenCap: host.tokenCap };
    this.worker = new Worker(load.resolve('#built/workers/workflow/main'), {
      workerData: { start: JSON.stringify(start), memoryMb } satisfies ThreadData,
      env: {},
      execArgv: [],
      resourceLimits: { stackSizeMb: STACK_MB },
    });
    this.worker.on('message', (message: FromThread) => this.receive(message, memoryMb));
    this.worker.on('error', (error) => this.stop('crashed', `The script's thread failed: ${messageOf(error)}`));
    this.watch = setInterval(() => this.stopIfEndless(), WATCH_MS);
  }

  async close(): Promise<void> {
    this.isClosed = true;
    clearInterval(this.watch);
    await this.worker.terminate();
  }

  private stop(stopReason: StopCause['stopReason'], diagnostic: string): void {
    this.ended.resolve({ stopReason, diagnostic });
  }

  private stopIfEndless(): void {
    const limit = (this.run.computeMs ?? COMPUTE_MS) + this.agents * COMPUTE_MS_PER_AGENT;
    if (this.worker.performance.eventLoopUtilization().active > limit)
      this.stop('timeout', `The script itself computed for ${formatDuration(limit)}; look for an endless loop.`);
  }

  private receive(message: FromThread, memoryMb: number): void {
    switch (message.type) {
      case 'waiting':
        this.outcomes.taken(message.taken);
        this.delivered += message.taken;
        this.offerSize = Math.min(MAX_OFFER, message.calls.length > 0 ? message.taken + 1 : 2 * this.offerSize);
        void this.takeAll(message.calls);
        break;
      case 'log':
        this.run.host.log(message.text);
        break;
      case 'note':
        this.run.host.note(oneLine(message.text, 500));
        break;
      case 'returned':
        this.returned(message.json);
        break;
      case 'threw':
        this.stop('error', oneLine(message.text, 2000));
        break;
      case 'out-of-memory':
        this.stop('crashed', `The script and its prompts need more than ${memoryMb} MB; raise budget.memoryMb.`);
    }
  }

  private returned(json: string): void {
    try {
      const value = JSON.parse(json);
      const excess = excessOf(value);
      if (excess) throw new Error(excess);
      this.ended.resolve({ value });
    } catch (error) {
      this.stop('error', `What the script returned cannot be kept: ${messageOf(error)}.`);
    }
  }

  private async takeAll(calls: string[]): Promise<void> {
    for (const json of calls) {
      if (this.isClosed) return;
      const call = this.calls++;
      const settle: Settle = (outcome) => {
        this.outcomes.add(call, outcome);
        if (this.isWaiting) this.deliverSoon();
      };
      await this.take(json, settle).catch((error) => settle({ error: messageOf(error), at: 0 }));
      if (this.calls % CALLS_PER_TICK === 0) await nextTick();
    }
    if (this.delivered === this.calls) this.stop('error', 'The script waits for a promise that nothing can settle.');
    this.isWaiting = true;
    if (this.outcomes.size > 0) this.deliverSoon();
  }

  private async take(json: string, settle: Settle): Promise<void> {
    const { host } = this.run;
    const call: Call = JSON.parse(json);
    refuseExcess(call.type, call);
    switch (call.type) {
      case 'agent':
        await host.agent(call, settle);
        this.agents++;
        break;
      case 'merge':
        host.merge(call, settle);
        break;
      case 'script':
        settle({ value: this.scriptAt(call.source), at: 0 });
        break;
      case 'timer':
        host.after(call.ms, settle);
    }
  }

  private scriptAt(source: Parameters<ScriptHost['read']>[0]): Script {
    const key = JSON.stringify(source);
    const script = this.scripts.get(key) ?? scriptOf(this.run.host.read(source));
    this.scripts.set(key, script);
    return script;
  }

  /** In the next tick, by when every agent that has ended in this one is among the outcomes. */
  private deliverSoon(): void {
    this.isWaiting = false;
    setImmediate(() => {
      this.worker.postMessage(this.outcomes.offer(this.offerSize).map((each) => JSON.stringify(each)));
    });
  }
}
