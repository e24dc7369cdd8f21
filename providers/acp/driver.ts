import { mkdir } from 'node:fs/promises';
import { isConfined } from '../external/sandbox.js';
import type { Driver } from '../external/types.js';
import { connect } from './connection.js';
import { gemini } from './gemini.js';
import { type AcpSettings, acpInfo, presetOf } from './info.js';
import { offshoot } from './offshoot.js';
import { opencode } from './opencode.js';
import { plain } from './preset.js';
import { initialize, isSignedOut } from './session.js';
import { AcpTurn } from './turn.js';

export function acpDriver(settings: AcpSettings): Driver {
  const preset = { opencode, gemini, offshoot, none: plain }[presetOf(settings)];
  return {
    async launch(spec) {
      const { confine, ...launch } = await preset.launch(spec);
      if (preset.confinesItself || !isConfined(spec)) return launch;
      const writable = [...(confine?.writable ?? []), ...(settings.writable ?? [])];
      // Only what exists can be mounted. A preset marks its folders with a closing slash.
      for (const folder of writable.filter((path) => path.endsWith('/'))) await mkdir(folder, { recursive: true });
      return { ...launch, confine: { ...confine, writable } };
    },

    startTurn: (stdio, spec, recorder) => new AcpTurn(acpInfo(settings), preset, stdio, spec, recorder),

    async check(stdio, { cwd }) {
      const { agent } = connect(stdio, { onUpdate() {}, decide: () => 'denied' });
      const { agentInfo } = await initialize(agent);
      const signedOut = await agent.request('session/new', { cwd, mcpServers: [] }).then(
        () => undefined,
        (error: unknown) => isSignedOut(error) || Promise.reject(error),
      );
      return { version: agentInfo?.version, signedOut };
    },
  };
}
