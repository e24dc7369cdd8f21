import { canConfine } from '../../src/workspace/sandbox/confine.js';
import { EDIT, GLOB, GREP, NOTES, READ, SHELL, SUBAGENTS, WEB, WRITE } from '../external/tools.js';
import type { AgentInfo, ExternalSettings } from '../external/types.js';

export const dsh: AgentInfo = {
  title: 'dsh',
  command: 'dsh',
  install: 'npm install -g @deepseek-ai/dsh @deepseek-ai/dsh-sdk-jsonrpc-server',
  login: 'set DEEPSEEK_API_KEY',
  variables: ['DEEPSEEK_(API_KEY|BASE_URL)', 'DSH_HOME'],
  capabilities: { outputSchema: true, depthLimit: true, toolFilter: true, persona: true },
  tools: {
    ...{ read: READ, glob: GLOB, grep: GREP, write: WRITE, edit: EDIT, bash: SHELL, pwsh: SHELL },
    ...{ todo_write: NOTES, web_search: WEB, subagent: SUBAGENTS },
  },
  refusal: ({ hasImages }) => (hasImages ? 'takes no images; give this task to another provider' : undefined),
};

/** Its own sandbox only limits writing, so ours is needed to hide secrets and to keep its commands offline. */
export const dshInfo = (settings: ExternalSettings): AgentInfo => ({
  ...dsh,
  capabilities: {
    ...dsh.capabilities,
    get sandbox() {
      return settings.sandbox === 'provider-managed' || canConfine();
    },
  },
});
