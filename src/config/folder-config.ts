import type { Json } from '../contract/message.js';
import type { Config } from './schema.js';

/** How to work in a folder that another program has named. Nobody can be asked about it, and it may be a stranger's. */
export interface FolderConfig {
  config: Config;
  /** For its runs, so that `offshoot send` and `resume` find the same configuration. */
  launch: Record<string, Json>;
  /** What was left out, and how to get it. They are for the user. */
  warnings: string[];
}
