import { existsSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import type { TurnOutcome } from '../../src/contract/provider.js';
import { messageOf } from '../../src/util/errors.js';
import { SessionLost } from '../external/failures.js';
import { readSettings } from '../external/files.js';
import { connectRpc, type Rpc } from '../external/rpc.js';
import type { AgentSpec, Driver } from '../external/types.js';
import { DshEvents, type SessionEvent } from './events.js';
import { dshHome, launch, sessionIdOf } from './launch.js';

const DEFAULT_ROUTE = 'deepseek-official';
const DEFAULT_MODEL = 'deepseek-v4-flash';

type Notification = { method: 'session.event'; params: { sessionId: string; event: SessionEvent } };

export const driver: Driver = {
  launch,

  startTurn(stdio, spec, recorder) {
    const sessionId = sessionIdOf(spec);
    const events = new DshEvents(recorder);
    const rpc = connectRpc<Notification>(stdio, {
      onNotification({ method, params }) {
        if (method !== 'session.event') return;
        if (params.sessionId === sessionId) events.receive(params.event);
        else events.receiveFromSubagent(params.event);
      },
    });

    async function run(): Promise<TurnOutcome> {
      await initialize(rpc, spec);
      recorder.session({ id: sessionId });
      await rpc.request('session/prompt', { sessionId, contentBlocks: spec.input }).catch((error: unknown) => {
        throw spec.session ? new SessionLost(messageOf(error)) : error;
      });
      return events.ended.promise;
    }

    // Our plugin cancels the turn when its input ends.
    return { outcome: run(), cancel: () => stdio.end() };
  },

  async check(stdio, spec) {
    await initialize(connectRpc(stdio), spec);
    // The runtime tells neither dsh's version nor whether it has a key.
    const { version } = await readSettings<{ version: string }>(join(realpathSync(spec.program), '../../package.json'));
    const hasKeyFile = ['.credentials.yaml', '.env'].some((name) => existsSync(join(dshHome(spec), name)));
    return { version, signedOut: !spec.env.DEEPSEEK_API_KEY && !hasKeyFile && !spec.model?.includes('/') };
  },
};

/** A model is `name`, or `route/name` for another of dsh's model providers. */
function initialize(rpc: Rpc, { cwd, model = DEFAULT_MODEL }: AgentSpec): Promise<unknown> {
  const [, provider = DEFAULT_ROUTE, name] = /^(?:([^/]+)\/)?(.*)$/s.exec(model) ?? [];
  return rpc.request('initialize', { cwd, provider, model: name });
}
