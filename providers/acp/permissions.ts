import { resolve } from 'node:path';
import type { ToolCallUpdate } from '@agentclientprotocol/sdk';
import { attempt } from '../../src/util/errors.js';
import { Access } from '../../src/workspace/sandbox/access.js';
import { fileRules } from '../../src/workspace/sandbox/rules.js';
import { SERVER_NAME } from '../external/delegation.js';
import { isConfined } from '../external/sandbox.js';
import type { AgentSpec } from '../external/types.js';

const READS = ['read', 'search', 'think'];
export const WRITES = ['edit', 'delete', 'move'];

export function pathsOf({ locations, content }: ToolCallUpdate): string[] {
  const named = [...(locations ?? []), ...(content ?? []).filter((part) => part.type === 'diff')];
  return [...new Set(named.map(({ path }) => path))];
}

export function mayCall(call: ToolCallUpdate, spec: AgentSpec): boolean {
  const { kind, name, title } = call;
  const { sandbox } = spec.policy;
  if (sandbox === 'full-access') return true;
  // We cannot see what a command will touch, so it is allowed only if the agent is confined.
  if (kind === 'execute') return isConfined(spec) && sandbox === 'workspace-write';
  const writes = WRITES.includes(kind ?? '');
  if (!writes && !READS.includes(kind ?? '')) return (kind ?? 'other') === 'other' && isOurs(name ?? title ?? '', spec);
  const paths = pathsOf(call);
  if (paths.length === 0) return !writes || (isConfined(spec) && sandbox === 'workspace-write');

  const access = new Access({ cwd: spec.cwd, sandbox, rules: fileRules(spec.config) });
  return paths.every((path) => attempt(() => access.resolve(resolve(spec.cwd, path), writes ? 'write' : 'read')));
}

/** Agents call a server's tool `server_tool`, `mcp__server__tool`, `server/tool` or `tool (server MCP Server)`. */
function isOurs(label: string, { delegation }: AgentSpec): boolean {
  const spellings = (tool: string): RegExp =>
    new RegExp(`^((mcp[\\W_]+)?${SERVER_NAME}[\\W_]+${tool}|${tool} \\(${SERVER_NAME} MCP Server\\))$`);
  return delegation?.tools.some(({ name }) => spellings(name).test(label)) ?? false;
}
