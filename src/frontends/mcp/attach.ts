import type { FolderConfig } from '../../config/folder-config.js';
import type { Config } from '../../config/schema.js';
import type { RunBudget } from '../../contract/budget.js';
import type { Client } from '../../contract/client.js';
import type { Runtime } from '../../contract/runtime.js';
import { clientNamed, type Limits } from './clients.js';

export interface McpOptions {
  folder?: string;
  limits: Partial<Limits>;
  budget: RunBudget;
  loadFolderConfig(folder: string, preferredProvider: string | undefined): Promise<FolderConfig>;
  openRuntime(config: Config): Promise<Runtime>;
  warn(text: string): void;
}

export interface AttachedClient {
  runtime: Runtime;
  client: Client;
  patienceMs: number;
  hidesTimeouts?: boolean;
  /** For the user. They are added to the first result, since clients seldom show a server's standard error. */
  warnings: string[];
}

export async function attachClient(
  folder: string,
  clientName: string | undefined,
  options: McpOptions,
): Promise<AttachedClient> {
  const { provider, patienceMs, maxResultBytes, hidesTimeouts } = { ...clientNamed(clientName), ...options.limits };
  const { config, launch, warnings } = await options.loadFolderConfig(folder, provider);
  for (const warning of warnings) options.warn(warning);
  const runtime = await options.openRuntime(config);
  try {
    const client = await runtime.attach({ label: 'mcp', budget: options.budget, maxResultBytes, adopts: true, launch });
    return { runtime, client, patienceMs, hidesTimeouts, warnings };
  } catch (error) {
    await runtime.close();
    throw error;
  }
}
