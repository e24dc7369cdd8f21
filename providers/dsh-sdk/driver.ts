import { existsSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../../src/contract/errors.js';
import type { TurnOutcome } from '../../src/contract/provider.js';
import type { Driver, Job } from '../external/backend.js';
import { SessionLost } from '../external/failures.js';
import { readSettings } from '../external/files.js';
import { connectRpc, type Rpc } from '../external/rpc.js';
import { DshEvents, type SessionEvent } from './events.js';
import { dshHome, launch, sessionIdOf } from './launch.js';

const DEFAULT_ROUTE = 'deepseek-official';
const DEFAULT_MODEL = 'deepseek-v4-flash';

type Notification = { method: 'session.event'; params: { sessionId: string; event: SessionEvent } };

export const driver: Driver = {
  launch,

  converse(wire, job, recorder) {
    const sessionId = sessionIdOf(job);
    const events = new DshEvents(recorder);
    const rpc = connectRpc<Notification>(wire, {
      onNotification({ method, params }) {
        if (method !== 'session.event') return;
        if (params.sessionId === sessionId) events.receive(params.event);
        else events.overhear(params.event);
      },
    });

    async function run(): Promise<TurnOutcome> {
      await greet(rpc, job);
      recorder.session({ id: sessionId });
      await rpc.request('session/prompt', { sessionId, contentBlocks: job.input }).catch((error: unknown) => {
        throw job.session ? new SessionLost(messageOf(error)) : error;
      });
      return events.ended.promise;
    }

    // Our plugin cancels the turn when its input ends.
    return { outcome: run(), cancel: () => wire.end() };
  },

  async check(wire, job) {
    await greet(connectRpc(wire), job);
    // The runtime tells neither dsh's version nor whether it has a key.
    const { version } = await readSettings<{ version: string }>(join(realpathSync(job.program), '../../package.json'));
    const hasKeyFile = ['.credentials.yaml', '.env'].some((name) => existsSync(join(dshHome(job), name)));
    return { version, signedOut: !job.env.DEEPSEEK_API_KEY && !hasKeyFile && !job.model?.includes('/') };
  },
};

/** A model is `name`, or `route/name` for another of dsh's model providers. */
function greet(rpc: Rpc, { cwd, model = DEFAULT_MODEL }: Job): Promise<unknown> {
  const [, provider = DEFAULT_ROUTE, name] = /^(?:([^/]+)\/)?(.*)$/s.exec(model) ?? [];
  return rpc.request('initialize', { cwd, provider, model: name });
}
