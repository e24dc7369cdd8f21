import type { Config } from '../../config/schema.js';
import { notResumable, SubagentError } from '../../contract/errors.js';
import type { Runtime } from '../../contract/runtime.js';
import { createRuntime } from '../../create-runtime.js';
import type { Purpose } from '../dashboard/actions.js';
import { type Dashboard, serveDashboard } from '../dashboard/server.js';
import { resumeInBackground } from './background.js';
import { demoFolderOf, setUpDemo } from './demo/setting.js';
import { EXIT } from './exit.js';
import type { CommonFlags } from './flags.js';
import { note } from './output/streams.js';
import { nextSignal } from './signals.js';
import { StateFolder } from './state-folder.js';
import { tracedRuntime } from './traces.js';

export function openDashboard(folder: string, flags: CommonFlags, port?: number): Promise<Dashboard> {
  // With the folder given, a config file that has since broken or changed cannot hide it.
  const found = { ...flags, state: folder };
  async function inFolder<T>(work: (state: StateFolder) => Promise<T>): Promise<T> {
    const state = await StateFolder.open(found);
    return work(state).finally(() => state.opened?.close());
  }
  return serveDashboard({
    folder,
    port,
    openRuntime: (run, purpose) => inFolder((state) => runtimeFor(state, flags, run, purpose)),
    resume: (run) => inFolder((state) => resume(state, flags, run)),
  });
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

async function runtimeFor(state: StateFolder, flags: CommonFlags, run: string, purpose: Purpose): Promise<Runtime> {
  const isLive = await state.view.hasOwner(run);
  // A live owner does the work, so its run's keys and tools are needed only if it dies meanwhile.
  const mayLackConfig = isLive || purpose === 'stop';
  if (isLive && purpose === 'stop') return createRuntime(state.bare);
  try {
    return await tracedRuntime(await configOf(state, flags, run));
  } catch (error) {
    if (!mayLackConfig || !(error instanceof SubagentError)) throw error;
    return createRuntime(state.bare);
  }
}

/** By folder. Each is set up once, and lasts as long as this process. */
const demos = new Map<string, Promise<{ config: Config }>>();

async function configOf(state: StateFolder, flags: CommonFlags, run: string): Promise<Config> {
  if (state.hasLaunch(run) || flags.config) return state.configOf(run);
  const folder = demoFolderOf(state.run(run).launch);
  if (!folder || (!demos.has(folder) && (await state.view.hasOwner(run)))) throw startedByProgram(run);
  const demo = demos.get(folder) ?? setUpDemo(folder, state.bare);
  demos.set(folder, demo);
  return (await demo).config;
}

/** As `resume --detach`, so that the run outlasts the dashboard, and is merged if that was asked for. */
async function resume(state: StateFolder, flags: CommonFlags, run: string): Promise<void> {
  if (!state.hasLaunch(run) && !flags.config) {
    if (await state.resumeInOwner(run)) return;
    throw startedByProgram(run);
  }
  const { failure } = await resumeInBackground(state, run, state.hasLaunch(run) ? [] : ['--config', `${flags.config}`]);
  if (failure !== undefined) throw notResumable(failure.replace(/^offshoot: /, '') || 'The run could not be resumed.');
}

const startedByProgram = (run: string): SubagentError =>
  notResumable(
    `The program that started the run ${run} has ended, and its config is not stored. Start the dashboard with --config.`,
  );
