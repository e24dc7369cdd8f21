import type { InputBlock } from '../../src/contract/message.js';
import { attempt } from '../../src/util/errors.js';
import { SERVER_NAME } from '../external/delegation.js';
import type { AgentSpec, Driver } from '../external/types.js';
import { AFTER_TOOL, AFTER_TOOL_HOOKS, Corrections } from './corrections.js';
import { ClaudeEvents } from './events.js';
import { askHook, hooksOf } from './hooks.js';
import { launch } from './launch.js';
import { cloudVariables, isRenewingLogin, loginOf } from './login.js';
import { relayMcp } from './mcp-relay.js';
import type { ControlRequest, Initialized, Output } from './protocol.js';
import { cleanUp, removeSession } from './sessions.js';
import { claudeFolder } from './settings.js';

export const driver: Driver = {
  launch,
  moreVariables: cloudVariables,
  isRenewingLogin,

  startTurn(stdio, spec, recorder) {
    const events = new ClaudeEvents(recorder, spec);
    const mcp = spec.delegation && relayMcp(spec.delegation);
    const hooks = hooksOf(spec);
    const corrections = new Corrections();
    const responseTo = async (request: ControlRequest['request']): Promise<object> => {
      if (request.subtype === 'hook_callback' && request.callback_id === AFTER_TOOL)
        return { subtype: 'success', response: corrections.afterTool(request.input ?? {}) };
      const hook = request.subtype === 'hook_callback' && hooks[Number(request.callback_id)];
      if (hook) return { subtype: 'success', response: await askHook(hook, request.input ?? {}, spec) };
      if (!mcp || request.subtype !== 'mcp_message') return answer(request, spec);
      const relay = await mcp;
      return { subtype: 'success', response: { mcp_response: await relay(request.message ?? {}) } };
    };
    const respond = async ({ request, request_id }: ControlRequest): Promise<void> =>
      stdio.send({ type: 'control_response', response: { request_id, ...(await responseTo(request)) } });
    stdio.listen<Output>((output) =>
      output.type === 'control_request' ? void respond(output) : events.receive(output),
    );
    const session = { folder: claudeFolder(spec.env), id: spec.session?.id ?? spec.id };
    const forgetCrash = spec.processes.cleanUpAfterCrash('#built/providers/claude-code/sessions', session);
    const PreToolUse = hooks.map(({ matcher }, index) => ({ matcher, hookCallbackIds: [String(index)] }));
    const request = {
      subtype: 'initialize',
      sdkMcpServers: mcp && [SERVER_NAME],
      hooks: { PreToolUse, ...AFTER_TOOL_HOOKS },
    };
    stdio.send({ type: 'control_request', request_id: 'hello', request });
    // `client_composed` keeps a leading slash from running a command, and an @ from reading a file.
    stdio.send({ type: 'user', client_composed: true, message: { role: 'user', content: spec.input.map(toContent) } });
    return {
      outcome: events.ended.promise,
      correct: (text) => corrections.send(text),
      cancel: () =>
        stdio.send({
          type: 'control_request',
          request_id: 'stop',
          request: { subtype: 'interrupt', cancel_queued: true },
        }),
      afterExit(isNeeded) {
        // A session that stays where it is still works, so this must not fail the turn.
        attempt(() => (isNeeded ? cleanUp(session) : removeSession(session)));
        forgetCrash();
      },
    };
  },

  async check(stdio) {
    const { claude_code_version: version, account = {} } = await new Promise<Initialized>((resolve) => {
      stdio.listen<Output>((output) => output.type === 'control_response' && resolve(output.response?.response ?? {}));
      stdio.send({ type: 'control_request', request_id: 'hello', request: { subtype: 'initialize' } });
    });
    const { tokenSource, apiKeySource = 'none', apiProvider = 'firstParty' } = account;
    const signedOut = apiProvider === 'firstParty' && tokenSource === 'none' && apiKeySource === 'none';
    return { version, signedOut, login: loginOf(account) };
  },
};

function answer(request: ControlRequest['request'], { policy, tools }: AgentSpec): object {
  if (request.subtype !== 'can_use_tool') return { subtype: 'error', error: `Unknown request ${request.subtype}` };
  const { tool_name: name = '', input } = request;
  // In a sandbox it asks about shell commands that it cannot parse, which are confined all the same.
  // Anything else that it asks for there lies outside the sandbox.
  const isAllowed = tools.includes(name) && (policy.sandbox === 'full-access' || name === 'Bash');
  const response = isAllowed
    ? { behavior: 'allow', updatedInput: input }
    : { behavior: 'deny', message: 'The sandbox does not allow this, and there is nobody to ask.' };
  return { subtype: 'success', response };
}

const toContent = (block: InputBlock): object =>
  block.type === 'text'
    ? block
    : { type: block.type, source: { type: 'base64', media_type: block.mediaType, data: block.data } };
