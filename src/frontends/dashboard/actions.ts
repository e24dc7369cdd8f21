import { SubagentError } from '../../contract/errors.js';
import type { Runtime } from '../../contract/runtime.js';

/** `stop` starts no work, and has to succeed even where the run's config no longer loads. */
export type Purpose = 'work' | 'stop';
export type OpenRuntime = (run: string, purpose: Purpose) => Promise<Runtime>;

/**
 * Gives each action a runtime of its own, as a command has. That runtime sends the action to the run's owner, or else
 * owns the run until the work is done. So a dashboard that is left open holds no run and no process.
 */
export class Actions {
  private readonly open = new Set<Runtime>();
  private closed = false;

  constructor(private readonly openRuntime: OpenRuntime) {}

  /** Resolves once the action is stored. The work that it sets off goes on. */
  async take<T>(run: string, purpose: Purpose, action: (runtime: Runtime) => Promise<T>): Promise<T> {
    const runtime = await this.openRuntime(run, purpose);
    this.open.add(runtime);
    try {
      if (this.closed) throw new SubagentError('DRAINING', 'The dashboard is closing.');
      return await action(runtime);
    } finally {
      void this.release(runtime);
    }
  }

  async close(): Promise<void> {
    this.closed = true;
    await Promise.all([...this.open].map((runtime) => runtime.suspend()));
  }

  private async release(runtime: Runtime): Promise<void> {
    await runtime.idle();
    // One that fails to suspend stays in the set, so that `close` reports it.
    await runtime.suspend().then(
      () => this.open.delete(runtime),
      () => {},
    );
  }
}
