import { randomUUID } from 'node:crypto';
import { notResumable, unknownChild } from '../contract/errors.js';
import { refuseExcess } from '../contract/limits.js';
import type { LoggedEvent } from '../contract/log.js';
import { parse } from '../contract/parse.js';
import { budgetSchema, type Prompt, promptSchema, type Task } from '../contract/request.js';
import type { SubagentResult } from '../contract/result.js';
import type { ChildHandle, FanOutOptions, Runtime, Starter } from '../contract/runtime.js';
import { aborted } from '../scheduler/causes.js';
import { originalOf } from '../store/answers.js';
import type { StoreReader } from '../store/reader.js';
import { spentByForks } from '../store/spending.js';
import { Store } from '../store/store.js';
import type { WriterThread } from '../store/writer-thread.js';
import { messageOf } from '../util/errors.js';
import { Batches } from './batches/batches.js';
import { Requests } from './batches/requests.js';
import { capHoldups } from './child/budget.js';
import { emptyResult } from './child/results.js';
import type { RunState } from './child/run-state.js';
import { AttachedClient } from './clients/client.js';
import { EarlierClients, type Identity } from './clients/earlier.js';
import { Commands } from './control/commands.js';
import { Dispatcher } from './control/dispatcher.js';
import { personControls } from './control/person.js';
import { resume } from './control/resume.js';
import { runControls, storeIfNew } from './control/run-controls.js';
import { ControlServer } from './control/socket.js';
import { asPaused, Steering } from './control/steering.js';
import { createEngine, type SharedParts } from './engine.js';
import type { Work } from './read/status.js';
import { worksHere } from './remote/mirror.js';
import { NamedRuns } from './reuse/reuse.js';
import { Backlog } from './run/backlog.js';
import { fanOut } from './run/fan-out.js';
import { Fixes, fixResultOf } from './run/fixes.js';
import { forecast, toTaskPlan } from './run/forecast.js';
import { Forks } from './run/forks.js';
import { RunMerges } from './run/merges.js';
import { Ownership } from './run/ownership.js';
import { Retries } from './run/retries.js';
import { Runs } from './run/runs.js';
import { ServedBy } from './run/served-by.js';
import { attached, TaskStarter } from './run/starter.js';
import { TypedRuns } from './run/typed-runs.js';
import { workflows } from './run/workflows.js';
import { closing } from './tree/lifecycle.js';
import { branchWorktrees } from './turn/worktrees.js';
import { awaitedAnswers } from './waits/answered.js';
import { Questions } from './waits/questions.js';
import { Waits } from './waits/waits.js';

/** Connects the parts that own runs, and gives them their public face. */
export function runtimeOf(shared: SharedParts, writer: WriterThread): Runtime {
  const { config, workspace, events, registry, profiles, planner, trials, slots, redact, clock, log } = shared;
  const store: Store = new Store({
    folder: config.state,
    named: config.stateIsNamed,
    writer,
    beforeOpening: () => draining.throwIfAborted(),
    inFlight: () => slots.inUse,
    onFailure(error) {
      log('error', 'The store has failed, so all children are suspended', { cause: error.message });
      lifecycle.halt('suspend at once', error);
    },
  });
  const worktrees = branchWorktrees(workspace, (child) => worksHere(child, registry));
  const typedRuns = new TypedRuns();
  const named = new NamedRuns(shared, store);
  const questions = new Questions(store);
  const requests = new Requests(store, registry, clock);
  const engine = createEngine(shared, {
    store,
    watch(child, event, before) {
      named.watch(child, event);
      questions.saw(child, before);
      requests.saw(child, before);
      if (event.type === 'reply') servedBy.noteReplyTo(child);
      if (event.type === 'result' && !child.parent && child.run.record.status !== 'loading') {
        backlog.taskEnded(child);
        merges.taskEnded(child.run);
      }
    },
    named,
    storedTasks: () => store.read,
    waiting: { questions, requests, onAwaiting: (child) => waits.follow(child) },
    events,
    source: {
      logs: () => store.read,
      run: (id) => runs.get(id),
      spentByForks: (id) => spentByForks(store.read, id),
      schemaOf: typedRuns.schemaOf,
    },
    worktrees,
    joinCaps: (child) => forks.joinCaps(child),
    merge: (request) => merges.merge({ ...request, triesAgain: true }),
  });
  const { trees, lifecycle, mailer } = engine;
  const { draining } = lifecycle;
  const server = new ControlServer(
    () => store.writableFolder,
    (command) => dispatcher.serve(command),
  );
  const ownership = new Ownership(store, () => server.address(), draining, log);
  const runs: Runs = new Runs({ ...shared, store, ownership, onIdle: (run) => merges.finishIfWanted(run) });
  const servedBy: ServedBy = new ServedBy(runs, registry);
  const forks: Forks = new Forks(trees, runs, ownership, store);
  const runParts = { store, trees, runs, lifecycle };
  const backlog: Backlog = new Backlog({ ...runParts, slots, gates: shared.gates, registry });
  const retries = new Retries({
    ...runParts,
    profiles,
    planner,
    registry,
    trials,
    log,
    backlog,
    dropEdits: worktrees.dropEdits,
  });
  const starter = new TaskStarter({
    ...runParts,
    forks,
    named,
    typedRuns,
    planner,
    trials,
    config,
    events,
    verify: (profile) => requests.verify(profile, draining),
  });
  const fixes: Fixes = new Fixes({ ...shared, ...runParts, starter, backlog });
  const merges: RunMerges = new RunMerges({ ...shared, ...engine, ...runParts, fixes, cwd: config.cwd });
  const steering = new Steering({ ...runParts, slots, merges });
  const batches = new Batches({
    ...runParts,
    requests,
    slots,
    clock,
    redact,
    maxWait: config.maxWait,
    pause(run, why) {
      (config.notify ?? ((text) => log('warn', text)))(`The run ${run.id} is suspended. ${why}`);
      void steering.pause(run).catch(() => {});
    },
  });
  const holdups = (): string[] => [...shared.holdups(), ...batches.holdups(), ...capHoldups(trees.all)];
  const work = (): Work => ({
    concurrency: config.concurrency,
    holdups: holdups(),
    waitsForBackend: shared.gates.isAnyPaused,
  });
  const waits: Waits = new Waits(runParts, [awaitedAnswers({ ...runParts, slots }), ...batches.awaited]);
  const commands = new Commands({
    ...shared,
    ...runParts,
    waits,
    batches,
    mailer,
    backlog,
    retries,
    steering,
    work,
    merges,
  });
  const dispatcher: Dispatcher = new Dispatcher(store, ownership, commands, draining);
  let closed: Promise<void> | undefined;

  const earlierThan = (ours: Identity): EarlierClients => new EarlierClients(store, trees, ownership, ours);
  /** Messages are stored in the order that they were given, however long each takes to find its owner. */
  const sending = new Map<string, Promise<unknown>>();

  /** Waits until the store has all that has happened here. Throws if there is no such child. */
  async function read(id: string): Promise<StoreReader> {
    draining.throwIfAborted();
    await store.flushed();
    draining.throwIfAborted();
    if (!store.read.child(id)) throw unknownChild(id);
    return store.read;
  }

  const runOf = async (id: string): Promise<string> => (await read(id)).child(id)?.run ?? id;

  // The casts only carry a zod schema's type from the task to its result.
  function starterOf(runOfNext: () => RunState): Starter {
    async function start(provider: string | undefined, task: Task): Promise<ChildHandle> {
      draining.throwIfAborted();
      const run = runOfNext();
      return starter.start(run, attached(starter.plan(run, task, provider)));
    }
    return {
      start,
      async startContinuable(provider: string | undefined, task: Task) {
        const handle = await start(provider, { ...task, continuable: true });
        return { ...handle, childId: handle.id };
      },
      fanOut: (tasks: Iterable<Task>, options?: FanOutOptions) =>
        fanOut({ ...runParts, starter, slots, redact }, runOfNext(), tasks, options),
    } as Starter;
  }

  async function send(type: 'send' | 'revise', id: string, prompt: Prompt): ReturnType<Runtime['followup']> {
    refuseExcess('message', prompt);
    const message = parse(promptSchema, prompt);
    const messageId = randomUUID();
    const sent = Promise.allSettled([sending.get(id)]).then(async () => {
      const child = (await read(id)).child(id);
      await dispatcher.dispatch(child?.run ?? id, { type, id, messageId, message });
      return child as NonNullable<typeof child>;
    });
    sending.set(id, sent);
    const child = await sent.finally(() => sending.get(id) === sent && sending.delete(id));
    const result = dispatcher
      .dispatch<SubagentResult>(child.run, { type: 'reply', id, messageId })
      .catch((error): SubagentResult => ({ ...emptyResult(child, aborted(messageOf(error))), suspended: true }));
    return { messageId, result };
  }

  async function kill(id: string): Promise<void> {
    await storeIfNew(runParts, id);
    const whole = store.read.child(id) ? undefined : store.read.findRun(id);
    if (whole) return dispatcher.dispatch(whole.id, { type: 'kill-run', id: whole.id });
    const run = await runOf(id);
    // A fork that a program made is the root of a tree of its own, but it is still under its parent.
    const forks = store.read.descendantsOf(id).filter(({ index }) => index !== null);
    for (const fork of forks.reverse()) await dispatcher.dispatch(fork.run, { type: 'kill', id: fork.id });
    await dispatcher.dispatch(run, { type: 'kill', id });
  }

  async function idle(): Promise<void> {
    do {
      await trees.loading;
      await lifecycle.idle();
      await merges.idle();
      await store.flushed();
    } while (!lifecycle.isIdle || !merges.isIdle);
  }

  async function close(unfinished: 'abort' | 'suspend' | 'pause'): Promise<void> {
    const toPause = new Set(unfinished === 'pause' ? runs.all.filter((run) => run.isAtWork) : []);
    lifecycle.halt(unfinished === 'abort' ? 'abort' : 'suspend', closing());
    await waits.stopped();
    await idle();
    for (const run of toPause) await runs.update(run, asPaused(run.record));
    await shared.release();
    await store.close();
    // Last, since another process may take our runs over as soon as it is gone.
    await server.close();
  }

  function closeOnce(unfinished: 'abort' | 'suspend' | 'pause'): Promise<void> {
    closed ??= close(unfinished);
    return closed;
  }

  const runtime: Runtime = {
    ...starterOf(() => runs.create()),

    ...workflows(shared, runs, starter),

    async fix(command, options) {
      const { run } = await fixes.submit(command, options);
      const result = fixResultOf(runtime, run);
      // A caller that only watches the run's events must not be ended by this.
      result.catch(() => {});
      return { run, result };
    },
    submitFix: fixes.submit,
    forecastFix: fixes.forecast,

    createRun({ signal, ...options } = {}) {
      const run = Object.assign(runs.create(options), { signal, takesMoreTasks: true });
      return { id: run.id, ...starterOf(() => run) };
    },

    followup: (id, prompt) => send('send', id, prompt),

    async revise(asked, prompt) {
      const stored = await read(asked);
      const id = trees.peek(asked).results[0]?.reused ? originalOf(stored, asked) : asked;
      if (!id) throw notResumable(`${asked} has no conversation: its answer was reused from a run that is gone.`);
      const { result } = await send('revise', id, prompt);
      return { id, run: await runOf(id), result };
    },

    interrupt: async (id) => dispatcher.dispatch(await runOf(id), { type: 'interrupt', id }),
    kill,

    async retry(id, { budget = {}, restart } = {}) {
      await dispatcher.dispatch(await runOf(id), { type: 'retry', id, restart, budget: parse(budgetSchema, budget) });
    },

    plan: (task) => toTaskPlan(attached(starter.plan(runs.create(), task)).descriptor),
    forecast: async (tasks, options = {}) => forecast(shared, starter, runs.create(options), tasks, options),

    async submit(tasks, options) {
      const run = runs.create(options);
      return starter.submit(
        run,
        starter.chosen(run, tasks),
        starter.listPlanner(run),
        starter.planReduce(run, options?.reduce),
      );
    },

    resume: ((run, options = {}) =>
      resume({ store, events, runs, ownership, dispatcher, typedRuns, registry }, run, options)) as Runtime['resume'],
    ...runControls({ ...runParts, dispatcher, clock }),
    ...personControls({ ...runParts, dispatcher, questions, redact, profiles }),
    attach: async (options = {}) =>
      new AttachedClient({ delegation: engine, runs, profiles, config, earlierThan }, options),

    async history(id) {
      const log: LoggedEvent[] = [];
      for await (const event of (await read(id)).events(id)) log.push(event);
      return log;
    },

    listChildren: async (id) => (await read(id)).childrenOf(id),
    listDescendants: async (id) => (await read(id)).descendantsOf(id),
    holdups,

    registerProvider: (provider) => registry.register(provider),
    on: (name, listener, scope) => events.on(name, listener, scope?.parent),

    idle,
    suspend: ({ pause } = {}) => closeOnce(pause ? 'pause' : 'suspend'),
    close: () => closeOnce('abort'),
  };
  return runtime;
}
