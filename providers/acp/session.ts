import * as acp from '@agentclientprotocol/sdk';
import { toAcpContent } from '../../src/contract/acp-extensions.js';
import { type InputBlock, textOf } from '../../src/contract/message.js';
import { messageOf } from '../../src/util/errors.js';
import { SessionLost, Unavailable } from '../external/failures.js';
import { CLIENT } from '../external/stdio.js';
import type { AgentSpec } from '../external/types.js';
import { type Choice, setOptions } from './options.js';

const AUTH_REQUIRED = -32000;

export const isSignedOut = (error: unknown): boolean =>
  error instanceof acp.RequestError && error.code === AUTH_REQUIRED;

type Agent = acp.ClientConnection['agent'];

/** An agent often says only "Internal error", and puts the cause in the error's data. */
export const describe = (error: unknown): string =>
  error instanceof acp.RequestError && error.data ? `${error.message} ${JSON.stringify(error.data)}` : messageOf(error);

export async function initialize(agent: Agent): Promise<acp.InitializeResponse> {
  const hello: acp.InitializeRequest = {
    protocolVersion: acp.PROTOCOL_VERSION,
    clientInfo: CLIENT,
    clientCapabilities: {},
  };
  const initialized = await agent.request('initialize', hello);
  if (initialized.protocolVersion === acp.PROTOCOL_VERSION) return initialized;
  throw new Unavailable(
    `The agent speaks ACP ${initialized.protocolVersion}, and Offshoot speaks ${acp.PROTOCOL_VERSION}.`,
  );
}

export async function openSession(
  agent: Agent,
  { cwd, session }: AgentSpec,
  choice: Choice,
  mcpServers: acp.McpServer[],
  { loadSession, sessionCapabilities }: acp.AgentCapabilities = {},
): Promise<string> {
  const place: acp.NewSessionRequest = { cwd, mcpServers };
  const reopen = async (sessionId: string): Promise<acp.NewSessionResponse> => {
    if (!sessionCapabilities?.resume && !loadSession) throw new SessionLost('it can neither resume nor load sessions');
    const method = sessionCapabilities?.resume ? 'session/resume' : 'session/load';
    try {
      return { ...((await agent.request(method, { ...place, sessionId })) as acp.LoadSessionResponse), sessionId };
    } catch (error) {
      throw isSignedOut(error) ? error : new SessionLost(describe(error));
    }
  };
  const { sessionId, configOptions } = await (session ? reopen(session.id) : agent.request('session/new', place));
  // A session that is opened again has its model and effort already, and need not list its options.
  if (!session || configOptions) await setOptions(agent, sessionId, configOptions ?? [], choice);
  return sessionId;
}

export function promptOf(input: InputBlock[], capabilities: acp.AgentCapabilities = {}): acp.ContentBlock[] {
  if (input.some(({ type }) => type === 'image') && !capabilities.promptCapabilities?.image) {
    throw new Error('It takes no images; give this task to another provider.');
  }
  // ACP has no way to mark text as plain, and agents take a prompt that starts in one of these ways for a command.
  const label = /^\s*[/$!?]/.test(textOf(input)) ? [{ type: 'text' as const, text: 'Message:\n' }] : [];
  return [...label, ...input].map(toAcpContent);
}
