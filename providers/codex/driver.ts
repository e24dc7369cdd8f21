import { messageOf } from '../../src/contract/errors.js';
import type { InputBlock } from '../../src/contract/message.js';
import type { TurnOutcome } from '../../src/contract/provider.js';
import type { Driver, Job } from '../external/backend.js';
import { SessionLost } from '../external/failures.js';
import { connectRpc, type Rpc } from '../external/rpc.js';
import { CLIENT } from '../external/wire.js';
import { effortOn } from './effort.js';
import { CodexEvents } from './events.js';
import { DENIALS, type Notification } from './protocol.js';
import { fitsStrictMode, threadOptions } from './thread.js';
import { dynamicTools, serveTool, type ToolRequest } from './tools.js';

export const driver: Driver = {
  async launch({ settings: { args = [] } }) {
    const serve = args.includes('app-server') ? [] : ['app-server', '--stdio'];
    // Plugins are fetched as the server starts, before any thread's settings apply.
    return { args: [...args, ...serve, '--disable', 'plugins'] };
  },

  converse(wire, job, recorder) {
    const events = new CodexEvents(recorder);
    const answers = { ...DENIALS, 'item/tool/call': (call: ToolRequest) => serveTool(call, job, events.threadId) };
    const rpc = connectRpc<Notification>(wire, { answers, onNotification: (each) => events.receive(each) });
    let isCancelled = false;

    async function run(): Promise<TurnOutcome> {
      await greet(rpc);
      const { thread, model } = await openThread(rpc, job);
      const threadId = thread.id;
      const effort = job.effort && (await effortOn(rpc, model, job.effort));
      if (isCancelled) return {};
      events.threadId = threadId;
      recorder.session({ id: threadId });
      const outputSchema = job.outputSchema && fitsStrictMode(job.outputSchema) ? job.outputSchema : undefined;
      await rpc.request('turn/start', { threadId, input: job.input.map(toInput), outputSchema, effort });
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
    };
  },

  async check(wire) {
    const rpc = connectRpc(wire, { answers: DENIALS });
    const { userAgent } = await greet(rpc);
    const login = await rpc.request<{ account: unknown; requiresOpenaiAuth: boolean }>('account/read', {});
    return { version: /\/(\S+)/.exec(userAgent)?.[1], signedOut: login.requiresOpenaiAuth && !login.account };
  },
};

async function greet(rpc: Rpc): Promise<{ userAgent: string }> {
  const hello = { clientInfo: CLIENT, capabilities: { experimentalApi: true } };
  const server = await rpc.request<{ userAgent: string }>('initialize', hello);
  rpc.notify('initialized');
  return server;
}

interface Opened {
  thread: { id: string };
  model: string;
}

async function openThread(rpc: Rpc, job: Job): Promise<Opened> {
  const { config } = await rpc.request<{ config?: { mcp_servers?: object } }>('config/read', {});
  const options = await threadOptions(job, Object.keys(config?.mcp_servers ?? {}));
  if (job.session) {
    return rpc
      .request<Opened>('thread/resume', { ...options, threadId: job.session.id, excludeTurns: true })
      .catch((error) => {
        throw new SessionLost(messageOf(error));
      });
  }
  return rpc.request<Opened>('thread/start', {
    ...options,
    experimentalRawEvents: true,
    // A thread keeps these when it is resumed.
    dynamicTools: dynamicTools(job),
  });
}

const toInput = (block: InputBlock): object =>
  block.type === 'text' ? block : { type: 'image', url: `data:${block.mediaType};base64,${block.data}` };
