import { Template } from '../../config/tasks/template.js';
import { overlay } from '../../contract/budget.js';
import type { Reduce } from '../../contract/child.js';
import { invalid } from '../../contract/errors.js';
import type { Json } from '../../contract/message.js';
import { messageOf } from '../../util/errors.js';
import { oneLine } from '../../util/text.js';
import { inOrder } from '../after/order.js';
import type { Arguments } from '../served-tools/schemas.js';
import type { Delegator, Gathering, StartedTask } from './delegator.js';

type Request = Arguments<'fan_out'>;

export interface FannedOut {
  /** The children whose results the parent is to get: each task, or else the one that reduces or saves them. */
  ids: string[];
  refused: { task: number; error: string }[];
}

/** Starts the tasks of a `fan_out` call. What is wrong with the whole call is thrown before any of them starts. */
export async function fanOut(parent: Delegator, request: Request): Promise<FannedOut> {
  const mode = request.run_in_background ? 'background' : 'foreground';
  const tasks = tasksOf(request).map(({ after, ...task }, item) => ({ label: task.description, after, task, item }));
  const gathering = gatheringOf(request, tasks[0]?.task);
  if (gathering) await parent.checkGathering(gathering);

  const byItem: NonNullable<Reduce['of']> = [];
  const refused: FannedOut['refused'] = [];
  const started = new Map<string, string>();
  const idOf = (label: string): string => {
    const id = started.get(label);
    if (!id) throw new Error(`It comes after "${oneLine(label, 60)}", which was refused.`);
    return id;
  };
  for (const { label, after, task, item } of inOrder(tasks)) {
    try {
      const id = await parent.start(task, mode, item, { after: after?.map(idOf), isGathered: gathering && true });
      started.set(label, id);
      byItem[item] = id;
    } catch (error) {
      refused.push({ task: item, error: messageOf(error) });
      byItem[item] = { label, input: task.input, diagnostic: messageOf(error) };
    }
  }
  const ids = byItem.filter((each) => typeof each === 'string');
  return { ids: gathering && ids.length > 0 ? [await parent.gather(gathering, byItem, mode)] : ids, refused };
}

function tasksOf(request: Request): (StartedTask & { after?: string[] })[] {
  const { tasks, prompt, items, provider, agent, model, output_schema } = request;
  const shared = overlay<Partial<StartedTask>>({}, { provider, agent, model, output_schema });
  if (tasks && prompt === undefined && !items) return tasks.map((task) => overlay({ ...shared, ...task }, task));
  if (tasks || prompt === undefined || !items) throw invalid('Give either tasks, or one prompt with items.');
  const template = new Template(prompt);
  if (!template.hasPlaceholder) throw invalid('prompt: put {} where the item goes, or {{field}} for a field of it.');
  return items.map((item, n) => {
    try {
      const { label = '', prompt, input } = template.task(item as Json);
      return { ...shared, description: label, prompt: prompt as string, input };
    } catch (error) {
      throw invalid(`items[${n}]: ${messageOf(error)}`);
    }
  });
}

function gatheringOf(request: Request, first: StartedTask | undefined): Gathering | undefined {
  const { reduce: prompt, reduce_model, save_to: saveTo } = request;
  if (reduce_model !== undefined && prompt === undefined) throw invalid('reduce_model applies only with reduce.');
  if (prompt === undefined && saveTo === undefined) return undefined;
  return { prompt, saveTo, provider: first?.provider, model: reduce_model ?? first?.model };
}
