import { setImmediate } from 'node:timers/promises';
import { type ClusterProvider, createClusterProvider } from '../providers/cluster/provider.js';
import { createExternalProvider } from '../providers/external/index.js';
import { createThreadProvider } from '../providers/threads/provider.js';
import { providersOf } from './config/providers.js';
import type { Config } from './config/schema.js';
import { secretsOf } from './config/secrets.js';
import { invalid } from './contract/errors.js';
import { ASK_USER } from './contract/question.js';
import type { Runtime } from './contract/runtime.js';
import { Pool } from './pool/pool.js';
import { runSingleCall } from './pool/single-call.js';
import { describeUserTools } from './pool/user-tools.js';
import { fromEnvironment } from './process/outer.js';
import { Processes } from './process/processes.js';
import { CheckTrials } from './runtime/checks/trials.js';
import type { SharedParts } from './runtime/engine.js';
import { Events } from './runtime/events.js';
import { createLogger } from './runtime/log.js';
import { Planner } from './runtime/plan/planner.js';
import { requireKnownTools } from './runtime/plan/policy.js';
import { Profiles } from './runtime/plan/profiles.js';
import { Registry } from './runtime/plan/registry.js';
import { runtimeOf } from './runtime/runtime.js';
import { DELEGATION_TOOL_NAMES } from './runtime/served-tools/definitions.js';
import { workflowProvider } from './runtime/workflow/provider.js';
import { BackendGates } from './scheduler/backend-gate.js';
import { Slots } from './scheduler/slots.js';
import { WriterThread } from './store/writer-thread.js';
import { type Clock, systemClock } from './util/clock.js';
import { isOutOfDescriptors } from './util/files/descriptors.js';
import { createRedactor } from './util/text.js';
import { workspaceNotice } from './workspace/notices.js';
import { TOOL_NAMES, WEB_FETCH } from './workspace/tools/definitions.js';
import { nameTaken } from './workspace/tools/tool-objects.js';
import { openWorkspace, type Workspace } from './workspace/workspace.js';

/** For the store, a pool host and a command, with a few to spare. */
const DESCRIPTORS_NEEDED = 40;

interface Given {
  /** For tests. */
  clock?: Clock;
  /** One whose host may be starting already. */
  pool?: Pool;
  /** Is called if there is time to spare, while a host loads the user's tools. */
  meanwhile?(): void;
}

export async function runtimeOn(config: Config, given: Omit<Given, 'meanwhile'> = {}): Promise<Runtime> {
  const writer = new WriterThread(config.state);
  try {
    return runtimeOf(await compose(config, { ...given, meanwhile: () => writer.start() }), writer);
  } catch (error) {
    await writer.discard();
    throw error;
  }
}

/** Makes the providers, and all else that a run's owner and a cluster worker both need. */
export async function compose(
  config: Config,
  { clock = systemClock, pool = new Pool(new Processes()), meanwhile }: Given = {},
): Promise<SharedParts> {
  if (isOutOfDescriptors(DESCRIPTORS_NEEDED))
    throw invalid(
      `Fewer than ${DESCRIPTORS_NEEDED} file descriptors are free. Raise the limit, as with: ulimit -n 4096`,
    );
  const secrets = secretsOf(config);
  const redact = createRedactor(secrets);
  const log = createLogger(redact, config.logger);
  const told = new Set<string>();
  const notifyOnce = (text: string | undefined): void => {
    if (!text || told.has(text)) return;
    (config.notify ?? ((warning) => log('warn', warning)))(text);
    told.add(text);
  };
  const { processes } = pool;
  let workspace: Workspace | undefined;
  const clusters: ClusterProvider[] = [];
  const release = async (): Promise<void> => {
    await Promise.all([workspace, ...clusters].map((part) => part?.close()));
    await pool.close();
    await processes.close();
  };

  try {
    workspace = await openWorkspace(config, processes, (note) => notifyOnce(redact(note)));
    notifyOnce(workspaceNotice(config));
    pool.configure(
      {
        rules: workspace.rules,
        secrets,
        env: workspace.env,
        reuseThreads: config.threads === 'reuse',
      },
      (message, fields) => log('warn', message, fields),
    );
    const [userTools] = await Promise.all([
      describeUserTools(pool, processes, config.tools, config.budget.memoryMb),
      // A message to the host leaves only in the next turn of the event loop.
      config.tools.length > 0 && setImmediate().then(meanwhile),
    ]);
    const toolNames = [
      ...new Set([...TOOL_NAMES, ...workspace.tools({ sandbox: 'full-access' }).map(({ name }) => name)]),
      ...userTools.map(({ name }) => name),
    ];
    const reserved = DELEGATION_TOOL_NAMES.filter((name) => name !== 'workflow');
    if (config.ask) reserved.push(ASK_USER);
    const twice = [...toolNames, ...reserved].find((name, index, all) => all.indexOf(name) < index);
    if (twice) throw nameTaken(twice);
    requireKnownTools(config.approve, [...toolNames, WEB_FETCH, ...DELEGATION_TOOL_NAMES]);

    const events = new Events(log);
    const registry = new Registry(events, workflowProvider);
    const profiles = new Profiles(config, registry, toolNames, fromEnvironment(), redact, notifyOnce);
    const planner = new Planner(config, registry, workspace, profiles, redact);
    const slots = new Slots(config.concurrency);
    const gates = new BackendGates({ clock, log, redact, maxWait: config.maxWait });
    const holdups = (): string[] => [
      ...[gates, pool, ...clusters].flatMap((part) => part.holdups()),
      ...slots.holdups(registry.all),
    ];
    for (const [name, settings] of providersOf(config)) {
      if (settings.type === 'spawn' || settings.type === 'fork') {
        registry.register(createThreadProvider(name, settings, { config, pool, workspace, userTools, redact }));
      } else if (settings.type === 'cluster') clusters.push(createClusterProvider(name, settings, log));
      else registry.register(createExternalProvider(name, settings, { config, processes, workspace }));
    }
    for (const cluster of clusters) registry.register(cluster);
    // An editor shows only the turns that its user asked for.
    const wakePolicy = config.editor ? 'messages' : 'any-mail';
    const runInThread: SharedParts['runInThread'] = (call, scope) =>
      runSingleCall(pool, call, scope, config.budget.memoryMb);
    const planning = { registry, profiles, planner };
    return {
      ...planning,
      runInThread,
      trials: new CheckTrials(workspace),
      config,
      workspace,
      events,
      slots,
      gates,
      redact,
      clock,
      log,
      wakePolicy,
      holdups,
      release,
    };
  } catch (error) {
    await release();
    throw error;
  }
}
