import * as z from 'zod';
import { type MergeResult, userMergeSchema } from '../../contract/merge.js';
import { strictObject } from '../../contract/parse.js';
import { personsText } from '../../contract/question.js';
import { budgetSchema, capChangesSchema, promptSchema } from '../../contract/request.js';
import { STOP_REASONS, type SubagentResult } from '../../contract/result.js';
import { aborted } from '../../scheduler/causes.js';
import type { Batches } from '../batches/batches.js';
import type { Child } from '../child/child.js';
import { awaitResult } from '../child/results.js';
import type { RunState } from '../child/run-state.js';
import { toBlocks } from '../plan/planner.js';
import type { Registry } from '../plan/registry.js';
import type { Work } from '../read/status.js';
import type { Backlog } from '../run/backlog.js';
import type { RunMerges } from '../run/merges.js';
import { type RevisionParts, revise } from '../run/revisions.js';
import { stopped } from '../tree/lifecycle.js';
import type { Mailer } from '../tree/mailer.js';
import type { Waits } from '../waits/waits.js';
import type { Steering } from './steering.js';
import { tell } from './telling.js';

const KILL_BATCH = 256;

const id = z.string();

export const limitsSchema = strictObject({
  concurrency: z.int().positive().optional(),
  runBudget: capChangesSchema.optional(),
});

/** What can be asked of a run's owner. Each is safe to repeat, so a caller whose owner died just asks the next one. */
export const commandSchema = z.discriminatedUnion('type', [
  z.object({ type: z.enum(['send', 'revise']), id, messageId: id, message: promptSchema }),
  z.object({ type: z.literal('reply'), id, messageId: id }),
  z.object({ type: z.enum(['interrupt', 'kill', 'kill-run', 'pause', 'peek']), id }),
  z.object({ type: z.literal('merge'), id, options: userMergeSchema }),
  z.object({ type: z.literal('tell'), id, messageId: id, text: personsText, child: id.optional() }),
  z.object({ type: z.literal('set'), id, ...limitsSchema.shape }),
  z.object({ type: z.literal('retry'), id, budget: budgetSchema, restart: z.boolean().optional() }),
  z.object({
    type: z.literal('resume'),
    id,
    retry: z.array(z.enum(STOP_REASONS).exclude(['completed'])).optional(),
    restart: z.boolean().optional(),
    budget: budgetSchema.optional(),
    ...limitsSchema.shape,
  }),
]);

/** All that comes to an owner's socket: commands, and the questions of `status` and `gc`. */
export const requestSchema = z.discriminatedUnion('type', [
  ...commandSchema.options,
  z.object({ type: z.literal('work'), id }),
  z.object({ type: z.literal('let-go'), runs: z.array(id) }),
]);

export type Command = z.output<typeof commandSchema>;

export class Commands {
  private readonly underWay = new Set<Command>();

  constructor(
    private readonly parts: RevisionParts & {
      mailer: Mailer;
      backlog: Backlog;
      steering: Steering;
      merges: RunMerges;
      waits: Waits;
      batches: Batches;
      registry: Registry;
      work(): Work;
    },
  ) {}

  /** Null unless we are at work on the run. The asker will then read the store, so all that we did must be in it. */
  async workOn(run: string): Promise<Work | null> {
    const { runs, store, work } = this.parts;
    if (runs.find(run)?.isAtWork) return work();
    await store.flushed();
    return null;
  }

  /** Gives those of these runs that we are using. The others may be deleted from the store. */
  letGo(ids: string[]): string[] {
    const { store, trees, runs } = this.parts;
    const used = new Set([
      ...trees.all.map(({ run }) => run.id),
      ...[...this.underWay].map(({ id }) => store.read.child(id)?.run ?? id),
    ]);
    for (const run of ids.flatMap((id) => runs.find(id) ?? [])) {
      if (run.isAtWork || run.record.status === 'loading') used.add(run.id);
      else run.mayBeDeleted = true;
    }
    return ids.filter((id) => used.has(id));
  }

  /** Resolves once the command's effect is stored. */
  execute(command: Command): Promise<unknown> {
    this.underWay.add(command);
    return this.carryOut(command).finally(() => this.underWay.delete(command));
  }

  private async carryOut(command: Command): Promise<unknown> {
    const { trees, runs, store, lifecycle, steering } = this.parts;
    lifecycle.draining.throwIfAborted();
    if (command.type === 'peek') return trees.get(command.id)?.streamed ?? '';
    if (command.type === 'reply') return trees.with(command.id, (child) => this.reply(child, command.messageId));
    if (command.type === 'merge') return this.merge(command);
    if (command.type === 'tell')
      return tell(this.parts, runs.get(command.id), command.messageId, { text: command.text, child: command.child });
    if (command.type === 'resume') await this.resume(command);
    else if (command.type === 'set') await steering.set(runs.get(command.id), command);
    else if (command.type === 'pause') await steering.pause(runs.get(command.id));
    else if (command.type === 'kill-run') await this.killRun(command.id);
    else await trees.with(command.id, (child) => this.change(child, command));
    return store.commit();
  }

  private async merge({ id, options }: Extract<Command, { type: 'merge' }>): Promise<MergeResult[]> {
    const { runs, merges } = this.parts;
    // A merge that a signal cut off has left its run paused, and only its mender is set going here.
    if (options.fix !== false) await runs.unpause(runs.get(id));
    return merges.merge({ ...options, run: id, triesAgain: true });
  }

  private reply(child: Child, messageId: string): Promise<SubagentResult> {
    const { lifecycle } = this.parts;
    lifecycle.activateSubtree(child);
    return awaitResult(child, () => child.status.delivered.get(messageId), lifecycle.draining);
  }

  private async change(child: Child, command: Command): Promise<void> {
    const { lifecycle, mailer, retries, runs, registry } = this.parts;
    switch (command.type) {
      case 'send':
        if (!child.descriptor.remote)
          registry.requireUsable(child.descriptor.profile, child.status.routeIndex, !child.status.started);
        mailer.send(child, command.messageId, toBlocks(command.message));
        await runs.unpause(child.run);
        return lifecycle.activateSubtree(child);
      case 'revise':
        return revise(this.parts, child, command.messageId, toBlocks(command.message));
      case 'interrupt':
        return lifecycle.stop(child, 'interrupt', aborted('It was interrupted.'));
      case 'kill':
        lifecycle.kill(child, 'It was killed.');
        return stopped(child.subtree());
      case 'retry':
        return retries.one(child, { budget: command.budget, restart: command.restart ?? false });
    }
  }

  private async killRun(id: string): Promise<void> {
    const { runs, trees, store, lifecycle, merges, steering } = this.parts;
    const run = runs.get(id);
    if (await steering.isFinished(run)) return;
    await runs.unpause(run);
    await runs.update(run, { status: 'killed' });
    // Those in memory go first, since they may be spending.
    for (const child of trees.all) if (child.run === run && !child.parent) lifecycle.activateSubtree(child);
    await merges.stop(run);
    await store.commit();
    // Before the children in the store end, so that their results count what their batches had finished.
    this.watchWaits(run);
    const uncounted = await this.parts.batches.cancelled(run);
    const kill = (child: Child): Promise<void> => {
      lifecycle.activateSubtree(child);
      return stopped(child.subtree());
    };
    const ending: Promise<void>[] = [];
    for (const task of store.read.tasks(id)) {
      if (lifecycle.draining.aborted) break;
      if (ending.push(trees.with(task.id, kill)) === KILL_BATCH)
        await Promise.all([...ending.splice(0), store.flushed()]);
    }
    await Promise.all(ending);
    if (uncounted) throw await store.commit().then(() => uncounted);
  }

  private async resume({
    id,
    retry = [],
    restart = false,
    budget = {},
    ...limits
  }: Extract<Command, { type: 'resume' }>): Promise<void> {
    const { runs, backlog, retries, steering, merges } = this.parts;
    const run = runs.get(id);
    backlog.requireProviders(run);
    if (limits.concurrency || Object.keys(limits.runBudget ?? {}).length > 0) await steering.set(run, limits);
    if (retry.length > 0) await retries.all(run, retry, { budget, restart });
    await runs.unpause(run);
    await merges.resumed(run);
    void backlog.feed(run);
    this.watchWaits(run);
  }

  private watchWaits(run: RunState): void {
    this.parts.batches.forgetTrouble(run);
    this.parts.waits.watchIfAwaited(run);
  }
}
