import { ALL_CAPABILITIES } from '../../src/contract/provider.js';
import { EDIT, GLOB, GREP, READ, SHELL, UNCOUNTED_SUBAGENTS, WEB, WRITE } from '../external/tools.js';
import type { AgentInfo } from '../external/types.js';

export const claudeCode: AgentInfo = {
  title: 'Claude Code',
  command: 'claude',
  install: 'npm install -g @anthropic-ai/claude-code',
  login: 'run `claude auth login`, or set ANTHROPIC_API_KEY',
  variables: [
    'ANTHROPIC_\\w+',
    'CLAUDE_CONFIG_DIR',
    'CLAUDE_CODE_(OAUTH_TOKEN|MAX_RETRIES|MAX_OUTPUT_TOKENS|DISABLE_NONESSENTIAL_TRAFFIC|GIT_BASH_PATH)',
    'CLAUDE_CODE_USE_(BEDROCK|MANTLE|VERTEX|FOUNDRY|GATEWAY|ANTHROPIC_\\w+)',
    'CLAUDE_CODE_(SKIP_\\w+_AUTH|CLIENT_(CERT|KEY|KEY_PASSPHRASE))',
  ],
  capabilities: { ...ALL_CAPABILITIES, approve: false },
  tools: {
    Read: READ,
    Glob: GLOB,
    Grep: GREP,
    Write: WRITE,
    Edit: EDIT,
    NotebookEdit: EDIT,
    Bash: SHELL,
    WebFetch: WEB,
    WebSearch: WEB,
    Agent: UNCOUNTED_SUBAGENTS,
  },
  takesSchema: true,
  takesDocuments: true,
};
