import type { Config } from '../config/schema.js';
import { whatCommandsLack, whyNotConfined } from './sandbox/commands.js';

/** Where a config will not do here what its user expects. Call it once the workspace is open. */
export function workspaceNotices({ sandbox, network }: Config): string[] {
  if (sandbox === 'full-access' && network.length > 0)
    return ['Under full-access, commands reach the whole network. The list of hosts holds only for web_fetch.'];
  if (sandbox !== 'workspace-write') return [];
  const fault = whyNotConfined();
  if (fault)
    return [
      `Commands cannot be confined here, so spawn and fork children get no bash tool, and checks cannot run: ${fault}.`,
    ];
  return [whatCommandsLack() ?? []].flat();
}
