import { createRuntime } from '../compose.js';
import { notResumable, SubagentError } from '../contract/errors.js';
import type { Runtime } from '../contract/runtime.js';
import type { Purpose } from '../dashboard/actions.js';
import { type Dashboard, serveDashboard } from '../dashboard/server.js';
import { EXIT } from './exit.js';
import type { CommonFlags } from './flags.js';
import { note } from './output/streams.js';
import { nextSignal } from './signals.js';
import { StateFolder } from './state-folder.js';
import { tracedRuntime } from './traces.js';

export function openDashboard(folder: string, flags: CommonFlags, port?: number): Promise<Dashboard> {
  // With the folder given, a config file that has since broken or changed cannot hide it.
  const found = { ...flags, state: folder };
  return serveDashboard({ folder, port, openRuntime: (run, purpose) => runtimeFor(found, run, purpose) });
}

/** Serves a dashboard beside a run. At a terminal it outlasts the run, since that is when people ask what failed. */
export async function withDashboard(
  folder: string,
  flags: CommonFlags,
  work: (announce: (run: string) => void) => Promise<void>,
): Promise<void> {
  const dashboard = await openDashboard(folder, flags);
  try {
    await work((run) => note(`Dashboard: ${dashboard.link(run)}`));
    if (!process.stderr.isTTY || process.exitCode === EXIT.stopped) return;
    const signalled = nextSignal();
    note(`The dashboard is still up, until Ctrl-C: ${dashboard.link()}`);
    await signalled;
  } finally {
    await dashboard.close();
  }
}

async function runtimeFor(flags: CommonFlags, run: string, purpose: Purpose): Promise<Runtime> {
  const state = await StateFolder.open(flags);
  try {
    const isLive = await state.hasOwner(run);
    // A live owner does the work, so its run's keys and tools are needed only if it dies meanwhile.
    const mayLackConfig = isLive || purpose === 'stop';
    if (isLive && purpose === 'stop') return await createRuntime(state.bare);
    try {
      if (!state.hasLaunch(run) && !flags.config) throw startedByProgram(run);
      return await tracedRuntime(await state.configOf(run));
    } catch (error) {
      if (!mayLackConfig || !(error instanceof SubagentError)) throw error;
      return await createRuntime(state.bare);
    }
  } finally {
    state.reader?.close();
  }
}

const startedByProgram = (run: string): SubagentError =>
  notResumable(
    `The program that started the run ${run} has ended, and its config is not stored. Start the dashboard with --config.`,
  );
