import type { AgentDefinition } from '../../contract/agent.js';

const DELEGATION = ['subagent', 'fan_out', 'job_output', 'job_kill', 'send_message', 'interrupt_agent', 'list_agents'];

const OURS = new Map(
  Object.entries({
    read: ['read_file'],
    glob: ['glob'],
    ls: ['glob'],
    grep: ['grep'],
    write: ['write_file'],
    edit: ['edit_file'],
    multiedit: ['edit_file'],
    bash: ['bash'],
    agent: DELEGATION,
    task: DELEGATION,
    taskoutput: ['job_output'],
    taskstop: ['job_kill'],
    sendmessage: ['send_message'],
  }),
);

/** A name, then perhaps a rule in brackets: `Bash(git add:*)`. */
const ENTRY = /[^\s,;()]+(?:\s*\((?:[^()]|\([^()]*\))*\)?)?/g;

export interface ToolEntry {
  written: string;
  /** Offshoot's names. One that Claude Code does not define may be the user's own tool, and stays as it is. */
  names: string[];
  /** It has a rule in brackets, so it covers only some uses of the tool. */
  hasRule: boolean;
}

export function toolEntries(key: string, value: unknown): ToolEntry[] {
  const items = value === null ? [] : [value].flat();
  if (!items.every((item) => typeof item === 'string')) throw new Error(`${key}: Expected a list of tool names.`);
  return items
    .flatMap((item) => item.replace(/(^|\s)#.*|^\s*- |["'`[\]]/gm, ' ').match(ENTRY) ?? [])
    .map((written) => {
      const bare = written.replace(/\s*\(.*/s, '');
      // An MCP tool's name here has only what vendors accept.
      const name = bare.startsWith('mcp__') ? bare.replace(/[^\w*-]/g, '_') : bare;
      const isServer = /^mcp__(?!.*__)/.test(name) && !name.endsWith('*');
      const names = OURS.get(name.toLowerCase()) ?? [isServer ? `${name}__*` : name];
      return { written, names, hasRule: bare !== written && !/\(\s*\*\s*\)$/.test(written) };
    });
}

/** Claude Code writes its own tools' names with a capital, which the user's tools and MCP servers' seldom have. */
export const hasNoCounterpart = ({ names }: ToolEntry): boolean => names.some((name) => /^[A-Z]/.test(name));

const isWebFetch = (name: string): boolean => name.toLowerCase() === 'webfetch';

/** Where there is a `network`, `WebFetch` means `web_fetch`. Where there is none, it can only mean Claude Code's own tool. */
export function withWebFetch({ toolFilter, ignored, ...agent }: AgentDefinition): AgentDefinition {
  const lists = Object.entries(toolFilter).map(([key, names]: [string, string[]]) => [
    key,
    names.some(isWebFetch) ? [...new Set([...names, 'web_fetch'])] : names,
  ]);
  const stillIgnored = ignored.filter((note) => !/^tool WebFetch(\(\*\))?$/.test(note));
  return { ...agent, toolFilter: Object.fromEntries(lists), ignored: stillIgnored };
}
