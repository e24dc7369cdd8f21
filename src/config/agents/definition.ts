import { basename, extname } from 'node:path';
import { distance } from 'fastest-levenshtein';
import * as z from 'zod';
import type { AgentDefinition } from '../../contract/agent.js';
import { parse } from '../../contract/parse.js';
import type { ToolFilter } from '../../contract/policy.js';
import { sandboxSchema } from '../../contract/request.js';
import { plain } from '../text.js';
import { writtenBudgetSchema, writtenEffort } from '../written.js';
import { splitAgentFile } from './header.js';
import { hasNoCounterpart, toolEntries } from './tools.js';

const text = z.union([z.string().trim(), z.number().transform(String)], 'Expected text').nullish();
const PERMISSION_MODES = ['default', 'manual', 'acceptEdits', 'auto', 'dontAsk', 'bypassPermissions', 'plan'] as const;

const headerSchema = z.object({
  name: text,
  description: text,
  tools: z.unknown().optional(),
  disallowedTools: z.unknown().optional(),
  model: text,
  effort: z.unknown().optional(),
  provider: text,
  maxTurns: z.coerce.number('Expected a number').int().positive().optional(),
  budget: writtenBudgetSchema.optional(),
  isolation: z.literal('worktree').nullish(),
  permissionMode: z.enum(PERMISSION_MODES).nullish(),
  sandbox: sandboxSchema.optional(),
  readonly: z.boolean().optional(),
  delegate: z.boolean().optional(),
  disabled: z.boolean().optional(),
  hooks: z.unknown().optional(),
});

type Header = z.output<typeof headerSchema>;

const KEYS = new Map([
  ...Object.keys(headerSchema.shape).map((key) => [plain(key), key] as const),
  ['allowedtools', 'tools'],
]);
const HARMLESS = ['color', 'skills', 'mcpservers', 'memory', 'background'];

/** An unknown key that may be meant to restrict the agent, or a misspelling of one that does. */
const mayRestrict = (key: string): boolean =>
  /tools?$|^tool(s|filter)|permission|^(den(y|ied)|(dis)?allow|restrict|forbid|sandbox|timeout|max(steps|cost|budget))/.test(
    plain(key),
  ) ||
  /^t[ols]{3,5}$/.test(plain(key)) ||
  ['disallowedtools', 'maxturns', 'isolation', 'readonly'].some((known) => distance(plain(key), known) <= 2);

const matters = (key: string): boolean => KEYS.has(plain(key)) || HARMLESS.includes(plain(key)) || mayRestrict(key);

export function defineAgent(source: string, file: string): AgentDefinition {
  const { fields, body } = splitAgentFile(source, matters);
  const ignored: string[] = [];
  const header = readHeader(fields, ignored);
  if (header.disabled) throw new Error('It is marked as disabled.');
  if (!header.name && !header.description) throw new Error('Its header has neither a name nor a description.');
  if (header.name?.includes('\n')) throw new Error('name: Expected one line.');
  if (isCutShort(body)) {
    throw new Error('A line of --- ends its header before its tools; indent or remove that line.');
  }
  if (/PreToolUse|PermissionRequest/i.test(JSON.stringify(header.hooks ?? null))) {
    throw new Error('Its hooks guard its tools, and Offshoot runs no hooks; use tools or disallowedTools.');
  }
  const { name, description, model, provider, isolation, permissionMode, hooks, maxTurns } = header;
  if (hooks) ignored.push('hooks');
  if (permissionMode && permissionMode !== 'plan') ignored.push(`permissionMode: ${permissionMode}`);
  // Claude Code also takes a number, and loads an agent whose effort it cannot read.
  const effort = writtenEffort.safeParse(header.effort).data;
  if (!effort && header.effort != null) ignored.push(`effort: ${header.effort}`);

  const toolFilter = filterOf(header, ignored);
  const sandbox = permissionMode === 'plan' || header.readonly ? 'read-only' : header.sandbox;
  const maxSteps = maxTurns && Math.min(maxTurns, header.budget?.maxSteps ?? maxTurns);
  const budget = maxSteps ? { ...header.budget, maxSteps } : header.budget;
  const delegate = header.delegate ?? (toolFilter.allow?.includes('subagent') || undefined);
  return {
    name: name || basename(file, extname(file)),
    description: description ?? '',
    file,
    persona: body,
    toolFilter,
    ...(sandbox && { sandbox }),
    ...(provider && { provider }),
    ...(model && model.toLowerCase() !== 'inherit' && { model }),
    ...(effort && { effort }),
    ...(budget && { budget }),
    ...(isolation && { isolation }),
    ...(delegate !== undefined && { delegate }),
    ignored,
  };
}

function isCutShort(body: string): boolean {
  const [prose = ''] = body.split('```', 1);
  const key = prose.search(/^(tools|disallowedTools):/m);
  return key >= 0 && /^---[ \t]*$/m.test(prose.slice(key));
}

function readHeader(fields: [string, unknown][], ignored: string[]): Header {
  const known: Record<string, unknown> = {};
  for (const [written, value] of fields) {
    const key = KEYS.get(plain(written));
    if (key && key in known) throw new Error(`Its header gives ${key} twice.`);
    if (key) known[key] = value;
    else if (mayRestrict(written))
      throw new Error(`"${written}" looks like a restriction, and Offshoot does not know it.`);
    else ignored.push(written);
  }
  return parse(headerSchema, known);
}

/** A rule such as `Bash(git:*)` cannot be kept to, so the whole tool is withheld, whichever list it is in. */
function filterOf({ tools, disallowedTools }: Header, ignored: string[]): ToolFilter {
  const filter: ToolFilter = {};
  if (tools !== undefined && !/^(\*|all|all tools|inherit)$/i.test(String(tools))) {
    const entries = toolEntries('tools', tools);
    for (const entry of entries) {
      if (entry.hasRule) ignored.push(`tool ${entry.written} (withheld: rules are not supported)`);
      else if (hasNoCounterpart(entry)) ignored.push(`tool ${entry.written}`);
    }
    filter.allow = [...new Set(entries.flatMap(({ names, hasRule }) => (hasRule ? [] : names)))];
  }
  const denied = toolEntries('disallowedTools', disallowedTools ?? null).flatMap(({ names }) => names);
  if (denied.length > 0) filter.deny = [...new Set(denied)];
  return filter;
}
