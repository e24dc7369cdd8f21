import { basename } from 'node:path';
import { canConfine } from '../../src/workspace/sandbox/confine.js';
import {
  EDIT,
  GLOB,
  GREP,
  NOTES,
  READ,
  SHELL,
  SUBAGENTS,
  splitToolsRefusal,
  UNCOUNTED_SUBAGENTS,
  WEB,
  WRITE,
} from '../external/tools.js';
import type { AgentInfo, ExternalSettings } from '../external/types.js';

export type AcpSettings = Extract<ExternalSettings, { type: 'acp' }>;

/** ACP has no sure way to set a persona, tools or subagents, so we do that only for agents whose own settings we know. */
const KNOWN = {
  opencode: {
    title: 'opencode',
    install: 'npm install -g opencode-ai',
    login: 'run `opencode auth login`, or name its key in passEnv',
    variables: ['OPENCODE_(API_KEY|CONFIG|CONFIG_DIR|CONFIG_CONTENT)'],
    tools: {
      ...{ read: READ, glob: GLOB, grep: GREP, edit: EDIT, bash: SHELL },
      ...{ todowrite: NOTES, webfetch: WEB, websearch: WEB, task: UNCOUNTED_SUBAGENTS },
    },
    refusal: ({ policy }) =>
      policy.sandbox === 'read-only' ? undefined : splitToolsRefusal(['write_file', 'edit_file'], policy),
  },
  gemini: {
    title: 'Gemini CLI',
    takesInstructionsAsInput: true,
    install: 'npm install -g @google/gemini-cli',
    login: 'run `gemini` once to sign in, or set GEMINI_API_KEY',
    variables: [
      'GEMINI_(API_KEY|MODEL|CLI_HOME)',
      'GOOGLE_(API_KEY|GEMINI_BASE_URL|GENAI_USE_\\w+|CLOUD_(PROJECT|LOCATION))',
    ],
    tools: {
      ...{ read_file: READ, list_directory: GLOB, glob: GLOB, grep_search: GREP },
      ...{ write_file: WRITE, replace: EDIT, run_shell_command: SHELL },
      ...{ write_todos: NOTES, web_fetch: WEB, google_web_search: WEB, invoke_agent: SUBAGENTS },
    },
  },
  offshoot: {
    title: 'Offshoot',
    login: "name its model's key in passEnv",
    tools: {
      ...{ read_file: READ, glob: GLOB, grep: GREP, write_file: WRITE, edit_file: EDIT, bash: SHELL },
      subagent: SUBAGENTS,
    },
  },
} satisfies Record<string, Partial<AgentInfo>>;

const CANNOT_CONFINE =
  'cannot be fully confined, since the commands of an agent with no preset keep the network and its key; ' +
  'set sandbox: files-only on it to confine its files alone, or sandbox: provider-managed to trust its own limits';

const OUR_ENTRY = /dist[/\\]src[/\\]frontends[/\\]cli[/\\]main\.js$/;

export function presetOf({ preset, command, args = [] }: AcpSettings): NonNullable<AcpSettings['preset']> {
  if (preset) return preset;
  // A runner such as `npx` or `node` takes the agent as its first argument.
  const words = [command, args.find((arg) => !arg.startsWith('-')) ?? ''];
  const names = words.map((word) => basename(word).replace(/(\.\w+|@[^@]+)$/, ''));
  if (names.includes('offshoot') || words.some((word) => OUR_ENTRY.test(word))) return 'offshoot';
  if (names.some((name) => /^opencode(-ai)?$/.test(name))) return 'opencode';
  return names.some((name) => /^gemini(-cli)?$/.test(name)) ? 'gemini' : 'none';
}

export function acpInfo(settings: AcpSettings): AgentInfo {
  const preset = presetOf(settings);
  const isKnown = preset !== 'none';
  const refusal: AgentInfo['refusal'] = ({ policy }) =>
    policy.sandbox === 'full-access' || settings.sandbox ? undefined : CANNOT_CONFINE;
  // Gemini CLI starts no MCP server in a folder that it does not trust.
  const takesOurTools = preset !== 'gemini' || settings.env.GEMINI_CLI_TRUST_WORKSPACE === 'true';
  return {
    title: basename(settings.command),
    command: settings.command,
    login: 'sign in to it, and name its state folder in writable or its key in passEnv',
    variables: [],
    tools: {},
    // opencode silently leaves out what its own list does not say that its model reads.
    takesDocuments: preset === 'gemini' || preset === 'offshoot',
    ...(isKnown ? KNOWN[preset] : { refusal, takesInstructionsAsInput: true }),
    // Gemini CLI switches off its own ask_user under ACP, and with it any server's.
    askToolName: preset === 'gemini' ? 'ask_user_question' : undefined,
    capabilities: {
      outputSchema: true,
      depthLimit: isKnown,
      toolFilter: isKnown,
      persona: isKnown,
      delegate: takesOurTools,
      ask: takesOurTools,
      get sandbox() {
        return preset === 'offshoot' || settings.sandbox === 'provider-managed' || canConfine();
      },
    },
  };
}
