// `codex resume` passes over archived threads, so a child's is archived between its turns.
import { messageOf } from '../../src/util/errors.js';
import { connectRpc, type Rpc } from '../external/rpc.js';
import type { AgentStdio } from '../external/stdio.js';
import { initialize } from './server.js';

export const putAway = (rpc: Rpc, threadId: string, isNeeded: boolean): Promise<unknown> =>
  rpc.request(isNeeded ? 'thread/archive' : 'thread/delete', { threadId });

/** After a crash it was not archived. If it is gone, resuming it says so. */
export const takeOut = (rpc: Rpc, threadId: string): Promise<unknown> =>
  rpc.request('thread/unarchive', { threadId }).catch(() => {});

export async function deleteThreads(stdio: AgentStdio, ids: Iterable<string>): Promise<void> {
  const rpc = connectRpc(stdio);
  await initialize(rpc);
  for (const threadId of ids) {
    await rpc.request('thread/delete', { threadId }).catch((error) => {
      if (!/no rollout found|not found/.test(messageOf(error))) throw error;
    });
  }
}
