import { Pool } from './pool/pool.js';
import { createProcesses } from './process/index.js';
import { Commits } from './store/commits.js';

/** The parts of a runtime that are slow to start and need no config, so that they can start while it is being read. */
export class Groundwork {
  readonly processes = createProcesses();
  readonly pool = new Pool(this.processes);
  readonly commits = new Commits();

  async close(): Promise<void> {
    await this.pool.close();
    await this.processes.close();
    await this.commits.close();
  }
}
