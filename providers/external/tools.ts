import { isWider, type Policy, permits, type Sandbox } from '../../src/contract/policy.js';

export interface NativeTool {
  /** Offshoot's tool that does the same. Without one, a `toolFilter` names it as the agent does. */
  as?: string;
  /** The narrowest sandbox that offers it. */
  needs: Sandbox;
  /** It starts subagents of the agent's own, whose depth we cannot limit. */
  delegates?: true;
  /** The agent reports what this spends too late for a cap to hold, so it is not offered under one. */
  isUncounted?: true;
}

/** The tools that an agent may be given, by its own names. Any other is switched off. */
export type NativeTools = Readonly<Record<string, NativeTool>>;

export const READ: NativeTool = { as: 'read_file', needs: 'read-only' };
export const GLOB: NativeTool = { as: 'glob', needs: 'read-only' };
export const GREP: NativeTool = { as: 'grep', needs: 'read-only' };
export const WRITE: NativeTool = { as: 'write_file', needs: 'workspace-write' };
export const EDIT: NativeTool = { as: 'edit_file', needs: 'workspace-write' };
export const SHELL: NativeTool = { as: 'bash', needs: 'workspace-write' };
export const NOTES: NativeTool = { needs: 'read-only' };
export const WEB: NativeTool = { needs: 'full-access' };
export const SUBAGENTS: NativeTool = { needs: 'read-only', delegates: true };
export const UNCOUNTED_SUBAGENTS: NativeTool = { ...SUBAGENTS, isUncounted: true };

export function allowedTools(
  tools: NativeTools,
  { sandbox, toolFilter, maxDepth }: Policy,
  isCapped = false,
): string[] {
  return Object.entries(tools)
    .filter(([, { isUncounted }]) => !(isUncounted && isCapped))
    .filter(([, { needs, delegates }]) => !isWider(needs, sandbox) && (!delegates || maxDepth === 'provider-managed'))
    .filter(([name, { as = name }]) => permits(toolFilter, as))
    .map(([name]) => name);
}

export const ownNames = (tools: NativeTools): string[] => Object.keys(tools).filter((name) => !tools[name]?.as);

/** For an agent that has one switch for several of our tools: why a filter that keeps only some is refused. */
export function splitToolsRefusal(names: string[], { toolFilter }: Policy): string | undefined {
  const kept = names.filter((name) => permits(toolFilter, name));
  if (kept.length === 0 || kept.length === names.length) return undefined;
  return `can only switch ${names.join(', ')} on or off together; have the toolFilter keep all of them or none, and narrow it with sandbox`;
}
