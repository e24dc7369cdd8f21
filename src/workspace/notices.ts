import type { Sandbox } from '../contract/policy.js';
import { whatCommandsLack, whyNotConfined } from './sandbox/commands.js';

/** Where a config or a task's policy will not do here what its user expects. Call it once the workspace is open. */
export function workspaceNotice({ sandbox, network }: { sandbox: Sandbox; network?: string[] }): string | undefined {
  if (sandbox === 'full-access' && network?.length)
    return 'Under full-access, commands reach the whole network. The list of hosts holds only for web_fetch.';
  if (sandbox !== 'workspace-write') return undefined;
  const fault = whyNotConfined();
  return fault
    ? `Commands cannot be confined here, so spawn and fork children get no bash tool, and checks cannot run: ${fault}.`
    : whatCommandsLack();
}
