import type { Json } from '../contract/message.js';
import type { Config } from './schema.js';

/** The config for a folder that an editor or an MCP client named. It may be a stranger's, and nobody can be asked. */
export interface FolderConfig {
  config: Config;
  /** For its runs, so that `offshoot send` and `resume` find the same configuration. */
  launch: Record<string, Json>;
  /** What was left out, and how to get it. They are for the user. */
  warnings: string[];
}
