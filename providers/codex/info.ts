import { ALL_CAPABILITIES } from '../../src/contract/provider.js';
import { READ, SUBAGENTS, splitToolsRefusal, WEB } from '../external/tools.js';
import type { AgentInfo } from '../external/types.js';

/** Codex reads, searches and writes through its shell, so it has one switch for all of these. */
const WORKING_TOOLS = ['read_file', 'glob', 'grep', 'write_file', 'edit_file', 'bash'];

export const codex: AgentInfo = {
  title: 'Codex',
  command: 'codex',
  install: 'npm install -g @openai/codex',
  login: 'run `codex login`, or set CODEX_API_KEY',
  variables: [
    'CODEX_(HOME|API_KEY|ACCESS_TOKEN|CA_CERTIFICATE)',
    'OPENAI_(API_KEY|BASE_URL|ORGANIZATION|PROJECT)',
    // For a login that is kept in Linux's keyring.
    ...['DBUS_SESSION_BUS_ADDRESS', 'XDG_RUNTIME_DIR'],
  ],
  capabilities: { ...ALL_CAPABILITIES, approve: false },
  tools: { exec_command: READ, web_search: WEB, spawn_agent: SUBAGENTS },
  refusal: ({ policy }) =>
    splitToolsRefusal(WORKING_TOOLS.slice(0, policy.sandbox === 'read-only' ? 3 : undefined), policy),
};
