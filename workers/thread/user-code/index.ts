import type { Tool, ToolContext, ToolDefinition } from '../../../src/contract/tool.js';
import type { MemoryLimit } from '../memory-limit.js';
import type { Outbox } from '../outbox.js';
import { LeakCheck } from './leak-check.js';
import { describeTool, loadModule, runUserTool } from './modules.js';

const MAX_PRINTED_CHARS = 300_000;

/** The user's tools in one thread. What they print, leave behind or break is kept to the child that called them. */
export class UserCode {
  private readonly modules = new Map<string, Tool[]>();
  private readonly leaks = new LeakCheck();
  private printed = 0;

  constructor(
    private readonly outbox: Outbox,
    private readonly memory: MemoryLimit,
  ) {
    for (const stream of [process.stdout, process.stderr]) stream.write = this.print;

    // A tool that signals its own process means itself, not the other children that share that process.
    const kill = process.kill.bind(process);
    process.kill = (pid, signal) => {
      if (pid !== process.pid || signal === 0) return kill(pid, signal);
      outbox.send({ type: 'crashed', cause: `A tool sent ${signal ?? 'SIGTERM'} to its own process; fix the tool.` });
      return process.exit(1);
    };
  }

  /** Called before each step's calls. */
  async load(files: string[]): Promise<void> {
    this.printed = 0;
    for (const file of files) if (!this.modules.has(file)) this.modules.set(file, await loadModule(file));
  }

  describe(files: string[]): ToolDefinition[] {
    return this.toolsOf(files).map(describeTool);
  }

  find(files: string[], name: string): Tool | undefined {
    return this.toolsOf(files).find((tool) => tool.name === name);
  }

  async run(tool: Tool, args: Record<string, unknown>, context: ToolContext): Promise<unknown> {
    try {
      return await this.leaks.during(() => runUserTool(tool, args, context));
    } finally {
      this.memory.check();
    }
  }

  /** Whether nothing is left of the child's calls that could touch the next child. */
  async leftNothing(): Promise<boolean> {
    return (await this.leaks.isClear()) && this.memory.leavesRoom;
  }

  private toolsOf(files: string[]): Tool[] {
    return files.flatMap((file) => this.modules.get(file) ?? []);
  }

  private readonly print = (chunk: string | Uint8Array, ...rest: unknown[]): boolean => {
    if (this.printed <= MAX_PRINTED_CHARS) {
      const part = chunk.slice(0, MAX_PRINTED_CHARS);
      this.printed += part.length;
      this.outbox.send({ type: 'event', event: { type: 'print', text: Buffer.from(part).toString() } });
    }
    const callback = rest.at(-1);
    if (typeof callback === 'function') process.nextTick(callback);
    return true;
  };
}
