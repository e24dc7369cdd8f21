import * as z from 'zod';
import { overlay } from '../../contract/budget.js';
import { SubagentError } from '../../contract/errors.js';
import { budgetSchema, promptSchema, runBudgetSchema } from '../../contract/request.js';
import { STOP_REASONS, type SubagentResult } from '../../contract/result.js';
import { aborted } from '../../scheduler/causes.js';
import { send } from '../child/inbox.js';
import { awaitResult } from '../child/results.js';
import { toBlocks } from '../plan/planner.js';
import { carryOn, drive, retry, retryOne } from '../run/backlog.js';
import type { Supervisor } from '../supervisor.js';
import { stop, stopped } from '../tree/lifecycle.js';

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

/** Carries out a command on a run that we own, and resolves once its effect is stored. */
export async function execute(supervisor: Supervisor, command: Command): Promise<unknown> {
  supervisor.draining.throwIfAborted();
  const value = await apply(supervisor, command);
  if (command.type !== 'reply' && command.type !== 'peek') await supervisor.store.commit();
  return value;
}

function apply(supervisor: Supervisor, command: Command): Promise<unknown> | string {
  const { trees } = supervisor;
  switch (command.type) {
    case 'send':
      return trees.with(command.id, (child) => {
        send(child, command.messageId, toBlocks(command.message));
        carryOn(child);
      });
    case 'reply':
      return trees.with(command.id, (child): Promise<SubagentResult> => {
        carryOn(child);
        return awaitResult(child, () => child.life.delivered.get(command.messageId));
      });
    case 'interrupt':
      return trees.with(command.id, (child) => stop(child, 'interrupt', aborted('It was interrupted.')));
    case 'kill':
      return trees.with(command.id, (child) => {
        stop(child, 'kill', aborted('It was killed.'));
        return stopped([child, ...child.descendants()]);
      });
    case 'kill-run':
      return killRun(supervisor, command.id);
    case 'peek':
      return trees.get(command.id)?.streamed ?? '';
    case 'retry':
      return trees.with(command.id, (child) => retryOne(supervisor, child, command.budget));
    case 'resume':
      return resume(supervisor, command);
  }
}

async function killRun(supervisor: Supervisor, id: string): Promise<void> {
  const { runs, trees, store } = supervisor;
  const run = runs.get(id);
  await runs.update(run, { status: 'killed' });
  for (const child of [...trees.all]) if (child.run === run && !child.parent) carryOn(child);
  await store.commit();
  let ending: Promise<void>[] = [];
  for (const task of store.read.tasks(id)) {
    if (supervisor.draining.aborted) break;
    ending.push(
      trees.with(task.id, (child) => {
        carryOn(child);
        return stopped([child, ...child.descendants()]);
      }),
    );
    if (ending.length < 256) continue;
    await Promise.all([...ending, store.flushed()]);
    ending = [];
  }
  await Promise.all(ending);
}

async function resume(supervisor: Supervisor, command: Extract<Command, { type: 'resume' }>): Promise<void> {
  const { runs, trees } = supervisor;
  let run = runs.get(command.id);
  // A run that was made with a provider of the user's stays suspended without it, instead of failing task by task.
  for (const name of supervisor.store.read.nextProviders(run.id)) supervisor.registry.get(name);
  if (command.runBudget && Object.keys(command.runBudget).length > 0) {
    if ([...trees.all].some((child) => child.run === run && child.activation)) {
      throw new SubagentError('NOT_RESUMABLE', `The run ${run.id} is going, so its budget cannot be changed now.`);
    }
    await runs.update(run, { budget: overlay(run.record.budget, command.runBudget) });
    await supervisor.store.commit();
    runs.forget(run.id);
    run = runs.get(run.id);
  }
  if (command.retry?.length) await retry(supervisor, run, command.retry, command.budget ?? {});
  void drive(supervisor, run);
}
