// Codex lets a command listen only if its network proxy is on. That proxy ignores ports, and ends a command at its first
// refusal. So it is given no host, and commands are led to a proxy of ours.

import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { exportLines } from '../../src/workspace/sandbox/agent-shell.js';
import { Unavailable } from '../external/failures.js';
import type { Rpc } from '../external/rpc.js';
import type { AgentSpec } from '../external/types.js';

export const PROXY_FEATURE = 'network_proxy';

/** Whether it is on, for a thread or for the server. Nothing if this Codex does not have it. */
export async function proxyFeature(rpc: Rpc, threadId?: string): Promise<boolean | undefined> {
  const { data = [] } = await rpc
    .request<{ data?: { name: string; enabled: boolean }[] }>('experimentalFeature/list', { threadId, limit: 1000 })
    .catch(() => ({ data: [] }));
  return data.find(({ name }) => name === PROXY_FEATURE)?.enabled;
}

/** With the feature off, the settings below would give commands the whole network. */
export async function requireProxy(rpc: Rpc, threadId: string): Promise<void> {
  if (await proxyFeature(rpc, threadId)) return;
  throw new Unavailable(`Codex keeps its ${PROXY_FEATURE} feature off, so commands cannot be held to their network.`);
}

export function proxySettings({ scratch }: AgentSpec): object {
  // On Linux a command has a loopback of its own, and sees no socket outside the paths that it may read.
  const listening =
    process.platform === 'darwin'
      ? { allow_local_binding: true, unix_sockets: { [scratch]: 'allow' } }
      : { dangerously_allow_all_unix_sockets: true };
  return { enabled: true, domains: {}, enable_socks5: false, ...listening };
}

/** Codex sets its proxy's variables last, so a file that bash and zsh read at their start takes them away again. */
export async function startUpFile({
  scratch,
  commandNetwork,
}: AgentSpec): Promise<{ folder: string; env: Record<string, string> }> {
  const folder = join(scratch, 'start-up');
  const file = join(folder, '.zshenv');
  const lines = [
    `unset BASH_ENV ZDOTDIR $(env | sed -nE 's/^([A-Za-z_]*_(PROXY|proxy))=.*/\\1/p')`,
    ...exportLines(commandNetwork?.env ?? {}),
    commandNetwork?.prelude ?? '',
  ];
  await mkdir(folder, { recursive: true });
  await writeFile(file, lines.join('\n'));
  return { folder, env: { BASH_ENV: file, ZDOTDIR: folder } };
}
