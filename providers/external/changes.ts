import type { Config } from '../../src/config/schema.js';
import type { Turn } from '../../src/contract/provider.js';
import { Access } from '../../src/sandbox/access.js';
import { watchChanges } from '../../src/sandbox/changes.js';
import { fileRules } from '../../src/sandbox/rules.js';
import type { Recorder } from './recorder.js';

/** Agents tell only what their file tools change. Call what this returns once one has gone, to report the rest. */
export async function watchCommands(turn: Turn, config: Config, recorder: Recorder): Promise<() => Promise<void>> {
  const { id, isolation, profile } = turn.descriptor;
  const { sandbox } = profile.policy;
  // A worktree's branch has everything.
  if (sandbox === 'read-only' || isolation) return async () => {};
  const changes = await watchChanges(id, new Access({ cwd: turn.cwd, sandbox, rules: fileRules(config) }));
  return async () => {
    for (const artifact of await changes()) if (recorder.hasCalled) turn.report({ type: 'artifact', artifact });
  };
}
