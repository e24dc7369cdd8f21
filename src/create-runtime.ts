import type { Config, ProgramConfig } from './config/schema.js';
import type { Runtime } from './contract/runtime.js';
import { Pool } from './pool/pool.js';
import { Processes } from './process/processes.js';

/** A config that cannot be used is refused with a `SubagentError`. */
export async function createRuntime(input: ProgramConfig | Config = {}): Promise<Runtime> {
  const pool = new Pool(new Processes());
  // The host that will load those tools starts while the rest of Offshoot loads.
  if (input?.tools?.length) pool.warmUp();
  try {
    const [{ resolveConfig }, { runtimeOn }] = await Promise.all([
      import('./config/resolve.js'),
      import('./compose.js'),
    ]);
    return await runtimeOn(resolveConfig(input), { pool });
  } catch (error) {
    await pool.close();
    await pool.processes.close();
    throw error;
  }
}
