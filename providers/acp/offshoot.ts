import type { BackendOrder } from '../../src/contract/acp-extensions.js';
import { fromEnvironment, toEnvironment } from '../../src/process/outer.js';
import { fileRules } from '../../src/workspace/sandbox/rules.js';
import { SERVER_NAME } from '../external/delegation.js';
import { scratchFile } from '../external/files.js';
import type { AgentSpec } from '../external/types.js';
import type { Preset } from './preset.js';

export const offshoot: Preset = {
  metering: 'exact',
  overheadTokens: 0,
  takesModel: true,
  confinesItself: true,

  async launch(spec) {
    const { settings, policy, persona, model, effort, tools } = spec;
    const { hidden, locked } = fileRules(spec.config);
    const order: BackendOrder = { persona, delegate: tools.includes('subagent'), hidden, locked };
    return {
      args: [
        ...(settings.args ?? ['acp']),
        ...(model ? [`--model=${model}`] : []),
        ...(effort ? [`--effort=${effort}`] : []),
        `--sandbox=${policy.sandbox}`,
        `--backend-of=${await scratchFile(spec, 'order.json', order)}`,
      ],
      env: parentVariables(spec),
    };
  },
};

/**
 * The inner Offshoot's session is this same child, so it gets the same depth. If we are an inner Offshoot ourselves it
 * gets one more, so that backends which name each other in a circle reach the depth limit.
 */
function parentVariables({ env, policy, delegation }: AgentSpec): Record<string, string> {
  const { depth = 1, cap } = fromEnvironment(env) ?? {};
  const { allow } = policy.toolFilter;
  const toolFilter = {
    ...policy.toolFilter,
    ...(allow && delegation && { allow: [...allow, `mcp__${SERVER_NAME}__*`] }),
  };
  return toEnvironment({
    depth: fromEnvironment() ? depth : depth - 1,
    policy: { ...policy, toolFilter },
    cap: cap && 'metered',
  });
}
