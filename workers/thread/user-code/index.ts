import { AsyncLocalStorage } from 'node:async_hooks';
import type { Tool, ToolDefinition } from '../../../src/contract/tool.js';
import { describeTool, runUserTool, type ToolUse, wantsApproval } from '../../../src/workspace/tools/user-tool.js';
import type { MemoryLimit } from '../memory-limit.js';
import type { Outbox } from '../outbox.js';
import { type EnvChanges, exited, uncaught } from '../protocol.js';
import { enterEnvironment } from './environment.js';
import { GlobalsCheck } from './globals-check.js';
import { LeakCheck } from './leak-check.js';
import { loadModule } from './modules.js';

const MAX_PRINTED_CHARS = 300_000;

/** The user's tools in one thread. What they print, leave behind or break is kept to the child that called them. */
export class UserCode {
  private readonly modules = new Map<string, Tool[]>();
  /** The child whose call set going the code that is running now. */
  private readonly origin = new AsyncLocalStorage<string>();
  private readonly leaks = new LeakCheck(() => this.origin.getStore() !== undefined);
  private readonly globals = new GlobalsCheck();
  private leaveEnvironment: (() => EnvChanges) | undefined;
  /** The child that has the thread, until it has left nothing there. */
  private childId: string | undefined;
  private childrenServed = 0;
  /** Something has failed that was not that child's doing, so the modules may be in a bad state. */
  private isDamaged = false;
  private printed = 0;

  constructor(
    private readonly outbox: Outbox,
    private readonly memory: MemoryLimit,
  ) {
    for (const stream of [process.stdout, process.stderr]) stream.write = this.print;

    process.on('uncaughtException', (error) => this.fault(uncaught(error)));

    // A tool that ends or signals its process means itself, not the other children that share that process.
    const { exit, kill } = process;
    const end = (cause: string): never => {
      if (this.fault(cause)) exit.call(process, 1);
      throw new Error(cause);
    };
    process.exit = (code) => end(exited(code ?? 0));
    process.kill = (pid, signal) =>
      pid !== process.pid || signal === 0
        ? kill.call(process, pid, signal)
        : end(`A tool sent ${signal ?? 'SIGTERM'} to its own process; fix the tool.`);
  }

  /** What a module sets up as it loads is there for every child. */
  async load(files: string[]): Promise<void> {
    this.printed = 0;
    for (const file of files) {
      if (this.modules.has(file)) continue;
      this.modules.set(file, await loadModule(file));
      this.globals.accept();
    }
  }

  /** Called before each step's calls. A child that has kept the thread has its variables in place already. */
  enter(env: EnvChanges = new Map()): void {
    this.leaveEnvironment ??= enterEnvironment(env);
  }

  describe(files: string[]): ToolDefinition[] {
    return this.toolsOf(files).map(describeTool);
  }

  find(files: string[], name: string): Tool | undefined {
    return this.toolsOf(files).find((tool) => tool.name === name);
  }

  readonly run: ToolUse<unknown> = (...call) => this.use(runUserTool, ...call);

  readonly wantsApproval: ToolUse<boolean> = (...call) => this.use(wantsApproval, ...call);

  private async use<T>(use: ToolUse<T>, ...[tool, args, context]: Parameters<ToolUse<T>>): Promise<T> {
    if (this.childId !== context.childId) this.childrenServed++;
    this.childId = context.childId;
    try {
      return await this.origin.run(context.childId, use, tool, args, context);
    } finally {
      this.memory.check();
    }
  }

  /** Readies the thread for the next child, and says whether it could. If not, this child finds it as it left it. */
  async leave(): Promise<boolean> {
    if (!(await this.leaks.isClear()) || !this.memory.leavesRoom || this.isDamaged) return false;
    if (this.leaveEnvironment) {
      if (!this.globals.isUnchanged) return false;
      this.outbox.add({ type: 'env', env: this.leaveEnvironment() });
    }
    this.childId = this.leaveEnvironment = undefined;
    return true;
  }

  /** Whether the code that is running now is there for an earlier child, or for none. */
  private get isAnothers(): boolean {
    return (
      this.childrenServed > 0 &&
      (this.childId === undefined || (this.childrenServed > 1 && this.origin.getStore() !== this.childId))
    );
  }

  /** Crashes the child that has the thread, if the fault is its own, and says whether it did. */
  private fault(cause: string): boolean {
    this.isDamaged = true;
    if (this.isAnothers) return false;
    this.outbox.send({ type: 'crashed', cause });
    return true;
  }

  private toolsOf(files: string[]): Tool[] {
    return files.flatMap((file) => this.modules.get(file) ?? []);
  }

  private readonly print = (chunk: string | Uint8Array, ...rest: unknown[]): boolean => {
    if (this.printed <= MAX_PRINTED_CHARS && (this.origin.getStore() ?? this.childId) === this.childId) {
      const part = chunk.slice(0, MAX_PRINTED_CHARS);
      this.printed += part.length;
      this.outbox.send({ type: 'event', event: { type: 'print', text: Buffer.from(part).toString() } });
    }
    const callback = rest.at(-1);
    if (typeof callback === 'function') process.nextTick(callback);
    return true;
  };
}
