import { type InputBlock, textBlocks } from '../../src/contract/message.js';
import type { TurnOutcome } from '../../src/contract/provider.js';
import { messageOf } from '../../src/util/errors.js';
import { SessionLost } from '../external/failures.js';
import { priceFor } from '../external/model.js';
import { connectRpc, type Rpc } from '../external/rpc.js';
import type { AgentSpec, Driver } from '../external/types.js';
import { check } from './check.js';
import { effortOn } from './effort.js';
import { CodexEvents } from './events.js';
import { cloudVariables, endpointOf, isRenewingLogin } from './login.js';
import { requireProxy } from './network.js';
import { DENIALS, type Notification } from './protocol.js';
import { meetServer } from './server.js';
import { putAway, takeOut } from './sessions.js';
import { fitsStrictMode, threadOptions, usesProxy } from './thread.js';
import { dynamicTools, serveTool, type ToolRequest } from './tools.js';

export const driver: Driver = {
  moreVariables: cloudVariables,
  isRenewingLogin,

  async launch({ settings: { args = [] } }) {
    const serve = args.includes('app-server') ? [] : ['app-server', '--stdio'];
    // Plugins are fetched as the server starts, before any thread's settings apply.
    return { args: [...args, ...serve, '--disable', 'plugins'] };
  },

  startTurn(stdio, spec, recorder) {
    const events = new CodexEvents(recorder);
    const answers = { ...DENIALS, 'item/tool/call': (call: ToolRequest) => serveTool(call, spec, events.threadId) };
    const rpc = connectRpc<Notification>(stdio, { answers, onNotification: (each) => events.receive(each) });
    let isCancelled = false;
    let opened = spec.session?.id;

    async function run(): Promise<TurnOutcome> {
      const server = await meetServer(rpc, spec.origin ?? spec.cwd);
      if (isCancelled) return {};
      const { provider, login } = endpointOf(spec, server.config, server.account);
      recorder.billed(login);
      const { thread, model } = await openThread(rpc, spec, await threadOptions(spec, server, provider));
      const threadId = thread.id;
      opened = threadId;
      if (usesProxy(spec, server)) await requireProxy(rpc, threadId);
      recorder.priced(priceFor(model, spec.settings, spec.config));
      const effort = spec.effort && (await effortOn(rpc, model, spec.effort));
      if (isCancelled) return {};
      events.threadId = threadId;
      recorder.session({ id: threadId, home: { agent: 'codex', folder: server.codexHome } });
      const outputSchema = spec.outputSchema && fitsStrictMode(spec.outputSchema) ? spec.outputSchema : undefined;
      await rpc.request('turn/start', { threadId, input: spec.input.map(toInput), outputSchema, effort });
      return events.ended.promise;
    }

    return {
      outcome: run(),
      cancel() {
        isCancelled = true;
        // Codex refuses to interrupt a turn that it has not announced yet.
        events.started.promise
          .then((turnId) => rpc.request('turn/interrupt', { threadId: events.threadId, turnId }))
          .catch(() => {});
      },
      async correct(text) {
        const expectedTurnId = await events.started.promise;
        await rpc.request('turn/steer', { threadId: events.threadId, expectedTurnId, input: textBlocks(text()) });
      },
      beforeExit: async (isNeeded) => opened && stdio.spoke && putAway(rpc, opened, isNeeded),
    };
  },

  check,
};

interface Opened {
  thread: { id: string };
  model: string;
}

async function openThread(rpc: Rpc, spec: AgentSpec, options: object): Promise<Opened> {
  if (spec.session) {
    await takeOut(rpc, spec.session.id);
    return rpc
      .request<Opened>('thread/resume', { ...options, threadId: spec.session.id, excludeTurns: true })
      .catch((error) => {
        throw new SessionLost(messageOf(error));
      });
  }
  return rpc.request<Opened>('thread/start', {
    ...options,
    experimentalRawEvents: true,
    // A thread keeps these when it is resumed.
    dynamicTools: dynamicTools(spec),
  });
}

const toInput = (block: InputBlock): object =>
  block.type === 'text' ? block : { type: 'image', url: `data:${block.mediaType};base64,${block.data}` };
