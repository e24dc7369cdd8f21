import type { FileRules, Sandbox } from '../../contract/policy.js';
import type { Processes } from '../../process/processes.js';
import type { ProcessOptions } from '../../process/supervised.js';
import type { CommandNetwork } from '../network/command-network.js';
import type { Reach } from './reach.js';
import type { Scan } from './scan.js';

/** What a confined program may do besides what its `Reach` says. Each platform's sandbox is handed this same object. */
export interface Confinement {
  sandbox: Exclude<Sandbox, 'full-access'>;
  rules: FileRules;
  processes: Processes;
  /** A scan that was just made with these rules, so that no other is needed. */
  scan?: Scan;
  /** If it has been worked out already. */
  reach?: Reach;
  /** With `true` it keeps the whole network, as an agent must to reach its model. */
  network?: boolean | Pick<CommandNetwork, 'ports' | 'readable'>;
  /** More paths to see, besides the system, the toolchains on the PATH, the program itself and its folder. */
  readable?: string[];
  /** More paths to write. Those that do not exist are passed over. */
  writable?: string[];
}

export type Confiner = (options: ProcessOptions & { cwd: string }, confinement: Confinement) => Promise<ProcessOptions>;

export interface Grants {
  readable: string[];
  writable: string[];
  /** The ports of the loopback that lead out of the sandbox, or else the whole network. */
  ports: number[] | 'all';
}

export function grantsOf({ network, readable = [], writable = [] }: Confinement): Grants {
  if (typeof network !== 'object') return { readable, writable, ports: network ? 'all' : [] };
  return { readable: [...readable, ...network.readable], writable, ports: network.ports };
}
