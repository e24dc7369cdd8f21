// Claude Code would run hooks outside any sandbox, and let them allow things. So it runs none, and asks us before each
// tool call that a PreToolUse hook matches. We run the hook confined, and pass on only a refusal.
import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { isTrusted } from '../../src/config/discover.js';
import { baseEnvironment } from '../../src/process/environment.js';
import { attempt, messageOf } from '../../src/util/errors.js';
import { realOrSame } from '../../src/util/files/paths.js';
import { lastWords, oneLine, shellWord } from '../../src/util/text.js';
import { confineCommand } from '../../src/workspace/sandbox/commands.js';
import { fileRules } from '../../src/workspace/sandbox/rules.js';
import { homeOf } from '../external/files.js';
import type { AgentSpec } from '../external/types.js';
import type { ToolUse } from './protocol.js';
import { claudeFolder, type HookSetting, projectLayers, type Settings, userSettings } from './settings.js';

export interface Hook extends HookSetting {
  command: string;
  matcher?: string;
  /** The project folder whose settings name it. The user's own hooks have none. */
  project?: string;
}

interface Answer {
  continue?: boolean;
  stopReason?: string;
  decision?: string;
  reason?: string;
  hookSpecificOutput?: { permissionDecision?: string; permissionDecisionReason?: string };
}

/** Claude Code's default. */
const TIMEOUT_SECONDS = 600;
const MAX_REASON_CHARS = 2000;

export function hooksOf(spec: AgentSpec): Hook[] {
  const user = userSettings(spec.env);
  if (user.disableAllHooks) return [];
  const ofProject = projectLayers(spec).flatMap(({ settings, bases }) => hooksIn(settings, bases.at(-1)));
  return [...new Map([...hooksIn(user), ...ofProject].map((hook) => [JSON.stringify(hook), hook])).values()];
}

const hooksIn = ({ hooks }: Settings, project?: string): Hook[] =>
  [hooks?.PreToolUse ?? []].flat().flatMap((group) =>
    [group?.hooks ?? []].flat().flatMap((hook) => {
      // One that runs in the background cannot refuse anything.
      if (typeof hook?.command !== 'string' || hook.async) return [];
      const command = hook.args ? [hook.command, ...hook.args].map(asWord).join(' ') : hook.command;
      return { ...hook, command, matcher: group.matcher, project };
    }),
  );

const asWord = (arg: string): string =>
  arg
    .split(/\$\{CLAUDE_PROJECT_DIR\}/)
    .map(shellWord)
    .join('"$CLAUDE_PROJECT_DIR"');

/** The response to Claude Code's `hook_callback`. A hook that cannot run refuses, since it might have. */
export async function askHook(hook: Hook, use: ToolUse, spec: AgentSpec): Promise<object> {
  const reason = await refusalOf(hook, use, spec).catch(
    (error) => `The hook "${oneLine(hook.command, 200)}" cannot run in the sandbox: ${messageOf(error)}`,
  );
  if (reason === undefined) return {};
  const permissionDecisionReason = lastWords(reason, MAX_REASON_CHARS) || 'A hook refused this.';
  return { hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision: 'deny', permissionDecisionReason } };
}

async function refusalOf(hook: Hook, use: ToolUse, spec: AgentSpec): Promise<string | undefined> {
  if (!appliesTo(hook, use)) return undefined;
  const { status, output, errors } = await run(hook, use, spec);
  if (status === null || status === 126 || status === 127) throw new Error(errors || 'it did not finish.');
  if (status === 2) return errors;
  const answer = attempt((): Answer => JSON.parse(output)) ?? {};
  const { permissionDecision = answer.decision, permissionDecisionReason = answer.reason } =
    answer.hookSpecificOutput ?? {};
  if (answer.continue === false) return answer.stopReason ?? '';
  // Nobody is there to be asked.
  return ['deny', 'ask', 'block'].includes(permissionDecision ?? '') ? (permissionDecisionReason ?? '') : undefined;
}

/** `if` is a permission rule. It is read widely: its words need only all be somewhere in the call. */
function appliesTo(hook: Hook, { tool_name: tool, tool_input: input = {} }: ToolUse): boolean {
  const [, named, pattern = ''] = /^(Bash|Read|Edit|Write)(?:\((.*)\))?$/s.exec(hook.if ?? '') ?? [];
  if (!named) return true;
  if ((named === 'Bash') !== (tool === 'Bash')) return false;
  const called = Object.values(input).join(' ');
  return /[[{?]/.test(pattern) || (pattern.match(/[\w-]+/g) ?? []).every((word) => called.includes(word));
}

async function run(
  hook: Hook,
  use: ToolUse,
  spec: AgentSpec,
): Promise<{ status: number | null; output: string; errors: string }> {
  const { processes, config, cwd, policy } = spec;
  const env = { ...baseEnvironment(), HOME: homeOf(spec), CLAUDE_PROJECT_DIR: hook.project ?? cwd };
  const plain = { command: 'bash', args: ['--norc', '-c', hook.command], cwd, env };
  const isFree = policy.sandbox === 'full-access' && (!hook.project || isTrusted(config.cwd));
  const confinement = {
    sandbox: 'read-only',
    processes,
    rules: fileRules(config),
    readable: filesOf(hook, spec),
  } as const;
  const running = processes.start(isFree ? plain : await confineCommand(plain, confinement));
  const timer = setTimeout(() => running.stop(0), (hook.timeout ?? TIMEOUT_SECONDS) * 1000).unref();
  running.stdin.end(JSON.stringify(use));
  const [output, { code }] = await Promise.all([text(running.stdout), running.exited]);
  clearTimeout(timer);
  return { status: code, output, errors: running.errorTail().trim() };
}

/** A project may be a stranger's, so only the user's own hooks may read the files that they name. */
function filesOf({ command, project }: Hook, spec: AgentSpec): string[] {
  if (project) return [join(project, '.claude', 'hooks')].filter((folder) => realOrSame(folder) === folder);
  const expanded = command.replace(/["']/g, '').replace(/(?<=^|\s)(~|\$HOME|\$\{HOME\})(?=\/)/g, () => homeOf(spec));
  const named = expanded.match(/(?<=^|\s)\/[^\s;|&<>]+/g) ?? [];
  return [
    join(claudeFolder(spec.env), 'hooks'),
    ...named.filter((path) => existsSync(path) && statSync(path).isFile()),
  ];
}
