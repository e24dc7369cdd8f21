import { randomUUID } from 'node:crypto';
import { messageOf } from '../contract/errors.js';
import { refuseExcess } from '../contract/limits.js';
import type { LoggedEvent } from '../contract/log.js';
import { budgetSchema, promptSchema, type Task } from '../contract/request.js';
import type { SubagentResult } from '../contract/result.js';
import type { Runtime, Starter } from '../contract/runtime.js';
import { parse } from '../contract/schema.js';
import { aborted } from '../scheduler/causes.js';
import type { StoreReader } from '../store/reader.js';
import { emptyResult } from './child/results.js';
import { AttachedClient } from './clients/client.js';
import { resume } from './control/resume.js';
import { fanOut } from './run/fan-out.js';
import type { RunState } from './run/runs.js';
import { planTask, start, submit } from './run/starter.js';
import type { Supervisor } from './supervisor.js';
import { unknownChild } from './tree/trees.js';

/** The public face of a runtime. It has no providers until they are registered. */
export function runtimeOf(supervisor: Supervisor): Runtime {
  const { runs, owners, draining, events, registry } = supervisor;
  /** Messages are stored in the order that they were given, however long each takes to find its owner. */
  const sending = new Map<string, Promise<unknown>>();

  /** For a child that exists, with all that has happened to it here. */
  async function read(id: string): Promise<StoreReader> {
    draining.throwIfAborted();
    await supervisor.store.flushed();
    draining.throwIfAborted();
    if (!supervisor.store.read.child(id)) throw unknownChild(id);
    return supervisor.store.read;
  }

  const runOf = async (id: string): Promise<string> => (await read(id)).child(id)?.run ?? id;

  // The casts only carry a zod schema's type from the task to its result.
  const starter = (run: () => RunState): Starter =>
    ({
      start: async (provider: string | undefined, task: Task) => start(supervisor, run(), provider, task),
      async startContinuable(provider: string | undefined, task: Task) {
        const handle = await start(supervisor, run(), provider, { ...task, continuable: true });
        return { ...handle, childId: handle.id };
      },
      fanOut: (tasks: Iterable<Task>) => fanOut(supervisor, run(), tasks),
    }) as Starter;

  async function kill(id: string): Promise<void> {
    draining.throwIfAborted();
    const unstored = runs.find(id);
    if (unstored) await runs.open(unstored);
    await supervisor.store.commit();
    if (supervisor.store.read.run(id)) return owners.dispatch(id, { type: 'kill-run', id });
    const run = await runOf(id);
    // A fork that a program made is the top of a tree of its own, but it is still under its parent.
    const forks = supervisor.store.read.descendantsOf(id).filter(({ index }) => index !== null);
    for (const fork of forks.reverse()) await owners.dispatch(fork.run, { type: 'kill', id: fork.id });
    await owners.dispatch(run, { type: 'kill', id });
  }

  return {
    ...starter(() => runs.create()),

    createRun({ budget, signal, launch } = {}) {
      const run = Object.assign(runs.create(budget, launch), { signal });
      return { id: run.id, ...starter(() => run) };
    },

    async followup(id, prompt) {
      refuseExcess('message', prompt);
      const message = parse(promptSchema, prompt);
      const messageId = randomUUID();
      const sent = Promise.allSettled([sending.get(id)]).then(async () => {
        const child = (await read(id)).child(id);
        await owners.dispatch(child?.run ?? id, { type: 'send', id, messageId, message });
        return child as NonNullable<typeof child>;
      });
      sending.set(id, sent);
      const child = await sent.finally(() => sending.get(id) === sent && sending.delete(id));
      const result = owners
        .dispatch<SubagentResult>(child.run, { type: 'reply', id, messageId })
        .catch((error): SubagentResult => ({ ...emptyResult(child, aborted(messageOf(error))), suspended: true }));
      return { messageId, result };
    },

    interrupt: async (id) => owners.dispatch(await runOf(id), { type: 'interrupt', id }),
    kill,

    async retry(id, { budget = {} } = {}) {
      await owners.dispatch(await runOf(id), { type: 'retry', id, budget: parse(budgetSchema, budget) });
    },

    plan(task) {
      const { label, budget, profile } = planTask(
        supervisor,
        task,
        supervisor.config.runBudget.cost !== undefined,
      ).descriptor;
      const [provider = '', ...fallback] = profile.route.map((each) => each.provider);
      const effort = profile.route[0]?.plan.effort ?? profile.effort ?? null;
      return { label, provider, fallback, model: profile.model ?? null, effort, policy: profile.policy, budget };
    },

    async submit(tasks, { budget, launch } = {}) {
      const run = runs.create(budget, launch);
      return { run: run.id, tasks: await submit(supervisor, run, tasks) };
    },

    resume: (run, options = {}) => resume(supervisor, run, options),
    attach: async (options = {}) => new AttachedClient(supervisor, options),

    async history(id) {
      const log: LoggedEvent[] = [];
      for await (const event of (await read(id)).events(id)) log.push(event);
      return log;
    },

    listChildren: async (id) => (await read(id)).childrenOf(id),
    listDescendants: async (id) => (await read(id)).descendantsOf(id),
    holdups: () => supervisor.holdups(),

    registerProvider: (provider) => registry.register(provider),
    on: (name, listener, scope) => events.on(name, listener, scope?.parent),

    idle: () => supervisor.idle(),
    suspend: () => supervisor.close('suspend'),
    close: () => supervisor.close('abort'),
  };
}
