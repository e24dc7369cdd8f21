import { Readable, Writable } from 'node:stream';
import * as acp from '@agentclientprotocol/sdk';
import type { Served } from '../../contract/client.js';
import { invalid, SubagentError } from '../../contract/errors.js';
import { onAbort } from '../../util/abort.js';
import { messageOf } from '../../util/errors.js';
import { VERSION } from '../../util/version.js';
import { type AcpOptions, Session, type SessionRequest } from './session.js';

const INITIALIZE_RESPONSE: acp.InitializeResponse = {
  protocolVersion: acp.PROTOCOL_VERSION,
  agentInfo: { name: 'offshoot', title: 'Offshoot', version: VERSION },
  agentCapabilities: {
    loadSession: true,
    promptCapabilities: { image: true, embeddedContext: true },
    mcpCapabilities: { http: true, sse: true },
    sessionCapabilities: { resume: {}, close: {} },
  },
  authMethods: [],
};

export function serveAcp(options: AcpOptions): Served {
  const sessions = new Map<string, Session>();

  async function open(request: SessionRequest, client: acp.AgentContext): Promise<Session> {
    const known = sessions.get(request.sessionId ?? '');
    if (known) return known;
    const session = await Session.open(request, options, client);
    // Two requests may have opened it at once.
    if (sessions.has(session.id)) await session.suspend();
    else sessions.set(session.id, session);
    return find(session.id);
  }

  function find(id: string): Session {
    const session = sessions.get(id);
    if (!session) throw invalid(`The session ${JSON.stringify(id)} is not open; load or resume it first.`);
    return session;
  }

  async function close(id: string): Promise<object> {
    const session = find(id);
    sessions.delete(id);
    await session.close();
    return {};
  }

  const suspend = async (): Promise<void> =>
    void (await Promise.all([...sessions.values()].map((each) => each.suspend())));

  const connection: acp.AgentConnection = acp
    .agent({ name: 'offshoot' })
    .onRequest('initialize', () => INITIALIZE_RESPONSE)
    .onRequest('session/new', ({ params, client }) =>
      withErrorMessage(async () => ({ sessionId: (await open(params, client)).id })),
    )
    .onRequest('session/resume', ({ params, client }) => withErrorMessage(() => open(params, client).then(() => ({}))))
    .onRequest('session/load', ({ params, client }) =>
      withErrorMessage(async () => (await open(params, client)).replay().then(() => ({}))),
    )
    .onRequest('session/prompt', ({ params, signal }) =>
      withErrorMessage(() => {
        const session = find(params.sessionId);
        // A connection that ends aborts its requests too, and that suspends a turn instead.
        const forget = onAbort(signal, () => connection.signal.aborted || session.cancel());
        return session.prompt(params.prompt).finally(forget);
      }),
    )
    .onRequest('session/close', ({ params }) => withErrorMessage(() => close(params.sessionId)))
    .onNotification('session/cancel', ({ params }) => sessions.get(params.sessionId)?.cancel())
    .connect(acp.ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin)));
  return { gone: connection.closed, suspend };
}

/** Editors show only an error's message, which the SDK would replace with "Internal error". */
async function withErrorMessage<T>(work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof acp.RequestError) throw error;
    throw new acp.RequestError(error instanceof SubagentError ? -32602 : -32603, messageOf(error));
  }
}
