import * as z from 'zod';
import { overlay } from '../../contract/budget.js';
import { notResumable } from '../../contract/errors.js';
import { budgetSchema, promptSchema, runBudgetSchema } from '../../contract/request.js';
import { STOP_REASONS, type SubagentResult } from '../../contract/result.js';
import { aborted } from '../../scheduler/causes.js';
import type { Child } from '../child/child.js';
import { awaitResult } from '../child/results.js';
import { toBlocks } from '../plan/planner.js';
import type { Backlog } from '../run/backlog.js';
import type { RunParts } from '../run/runs.js';
import { stopped } from '../tree/lifecycle.js';
import type { Mailer } from '../tree/mailer.js';

const KILL_BATCH = 256;

const id = z.string();

/** What can be asked of a run's owner. Each is safe to repeat, so a caller whose owner died just asks the next one. */
export const commandSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('send'), id, messageId: id, message: promptSchema }),
  z.object({ type: z.literal('reply'), id, messageId: id }),
  z.object({ type: z.enum(['interrupt', 'kill', 'kill-run', 'peek']), id }),
  z.object({ type: z.literal('retry'), id, budget: budgetSchema }),
  z.object({
    type: z.literal('resume'),
    id,
    retry: z.array(z.enum(STOP_REASONS).exclude(['completed'])).optional(),
    budget: budgetSchema.optional(),
    runBudget: runBudgetSchema.optional(),
  }),
]);

export type Command = z.output<typeof commandSchema>;

export class Commands {
  constructor(private readonly parts: RunParts & { mailer: Mailer; backlog: Backlog }) {}

  async execute(command: Command): Promise<unknown> {
    const { trees, store, lifecycle } = this.parts;
    lifecycle.draining.throwIfAborted();
    if (command.type === 'peek') return trees.get(command.id)?.streamed ?? '';
    if (command.type === 'reply') return trees.with(command.id, (child) => this.reply(child, command.messageId));
    if (command.type === 'resume') await this.resume(command);
    else if (command.type === 'kill-run') await this.killRun(command.id);
    else await trees.with(command.id, (child) => this.change(child, command));
    return store.commit();
  }

  private reply(child: Child, messageId: string): Promise<SubagentResult> {
    const { lifecycle } = this.parts;
    lifecycle.activateSubtree(child);
    return awaitResult(child, () => child.status.delivered.get(messageId), lifecycle.draining);
  }

  private async change(child: Child, command: Command): Promise<void> {
    const { lifecycle, mailer, backlog } = this.parts;
    switch (command.type) {
      case 'send':
        mailer.send(child, command.messageId, toBlocks(command.message));
        return lifecycle.activateSubtree(child);
      case 'interrupt':
        return lifecycle.stop(child, 'interrupt', aborted('It was interrupted.'));
      case 'kill':
        lifecycle.kill(child, 'It was killed.');
        return stopped(child.subtree());
      case 'retry':
        return backlog.retryOne(child, command.budget);
    }
  }

  private async killRun(id: string): Promise<void> {
    const { runs, trees, store, lifecycle } = this.parts;
    const run = runs.get(id);
    await runs.update(run, { status: 'killed' });
    // Those in memory go first, since they may be spending.
    for (const child of trees.all) if (child.run === run && !child.parent) lifecycle.activateSubtree(child);
    await store.commit();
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
  }

  private async resume({
    id,
    runBudget = {},
    retry = [],
    budget = {},
  }: Extract<Command, { type: 'resume' }>): Promise<void> {
    const { runs, trees, store, backlog } = this.parts;
    let run = runs.get(id);
    backlog.requireProviders(run);
    if (Object.keys(runBudget).length > 0) {
      if (trees.all.some((child) => child.run === run && child.runner)) {
        throw notResumable(`The run ${id} is going, so its budget cannot be changed now.`);
      }
      await runs.update(run, { budget: overlay(run.record.budget, runBudget) });
      await store.commit();
      runs.forget(id);
      run = runs.get(id);
    }
    if (retry.length > 0) await backlog.retry(run, retry, budget);
    void backlog.feed(run);
  }
}
