import { mkdir } from 'node:fs/promises';
import type { Driver } from '../external/backend.js';
import { isConfined } from '../external/sandbox.js';
import { type AcpSettings, acpBackend, presetOf } from './backend.js';
import { connect } from './connection.js';
import { AcpExchange } from './exchange.js';
import { gemini } from './gemini.js';
import { offshoot } from './offshoot.js';
import { opencode } from './opencode.js';
import { plain } from './preset.js';
import { greet, isSignedOut } from './session.js';

export function acpDriver(settings: AcpSettings): Driver {
  const preset = { opencode, gemini, offshoot, none: plain }[presetOf(settings)];
  return {
    async launch(job) {
      const { confine, ...launch } = await preset.launch(job);
      if (preset.confinesItself || !isConfined(job)) return launch;
      const writable = [...(confine?.writable ?? []), ...(settings.writable ?? [])];
      // Only what exists can be mounted. A preset marks its folders with a closing slash.
      for (const folder of writable.filter((path) => path.endsWith('/'))) await mkdir(folder, { recursive: true });
      return { ...launch, confine: { ...confine, writable } };
    },

    converse: (wire, job, recorder) => new AcpExchange(acpBackend(settings), preset, wire, job, recorder),

    async check(wire, { cwd }) {
      const { agent } = connect(wire, { onUpdate() {}, decide: () => 'denied' });
      const { agentInfo } = await greet(agent);
      const signedOut = await agent.request('session/new', { cwd, mcpServers: [] }).then(
        () => undefined,
        (error: unknown) => isSignedOut(error) || Promise.reject(error),
      );
      return { version: agentInfo?.version, signedOut };
    },
  };
}
