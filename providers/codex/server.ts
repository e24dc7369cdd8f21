import { readlinkSync } from 'node:fs';
import { basename } from 'node:path';
import { attempt } from '../../src/util/errors.js';
import type { Rpc } from '../external/rpc.js';
import { CLIENT } from '../external/stdio.js';
import { proxyFeature } from './network.js';
import type { AccountState, UserConfig } from './protocol.js';

interface Hello {
  userAgent: string;
  codexHome: string;
}

export interface Server extends Hello {
  config: UserConfig;
  /** With the project's settings, if the user has told Codex to trust those. A child keeps only their denials. */
  inProject: UserConfig;
  account: AccountState;
  /** The program that really runs, which a wrapper script hides. Its sandbox has to start that again. */
  binary: string | undefined;
  hasProxy: boolean;
}

export async function initialize(rpc: Rpc): Promise<Hello> {
  const hello = await rpc.request<Hello>('initialize', { clientInfo: CLIENT, capabilities: { experimentalApi: true } });
  rpc.notify('initialized');
  return hello;
}

export async function meetServer(rpc: Rpc, cwd: string): Promise<Server> {
  const hello = await initialize(rpc);
  const [{ config = {} }, { config: inProject = {} }, account, diagnostics, proxy] = await Promise.all([
    rpc.request<{ config?: UserConfig }>('config/read', {}),
    rpc.request<{ config?: UserConfig }>('config/read', { cwd }),
    rpc.request<AccountState>('account/read', {}),
    // Older versions do not have it.
    rpc.request<{ process?: { id: number } }>('server/diagnostics', {}).catch(() => undefined),
    proxyFeature(rpc),
  ]);
  const file = attempt(() => readlinkSync(`/proc/${diagnostics?.process?.id}/exe`));
  // In a container of its own, that id is another process's.
  const binary = file && basename(file).includes('codex') ? file : undefined;
  return { ...hello, config, inProject, account, binary, hasProxy: proxy !== undefined };
}
