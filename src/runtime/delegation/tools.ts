import type { ToolOutput } from '../../contract/message.js';
import { tokensOf } from '../../contract/usage.js';
import { messageOf } from '../../util/errors.js';
import { oneLine } from '../../util/text.js';
import { sizeOf, viewItem } from '../served-tools/render.js';
import { type Arguments, parseArguments, type ToolName } from '../served-tools/schemas.js';
import type { Delegator } from './delegator.js';
import { fanOut } from './fan-out.js';

type Handlers = { [Name in ToolName]: (parent: Delegator, args: Arguments<Name>) => ToolOutput | Promise<ToolOutput> };

const json = (value: unknown): ToolOutput => ({ content: JSON.stringify(value) });

const HANDLERS: Handlers = {
  async subagent(parent, { run_in_background, continuable, ...task }) {
    const mode = continuable ? 'continuable' : run_in_background ? 'background' : 'foreground';
    return answerOrId(parent, await parent.start(task, mode, 0), mode);
  },

  async workflow(parent, { script, name, scriptPath, args, run_in_background }) {
    const source = scriptPath ? { scriptPath } : (script ?? (name && { name }));
    if (!source) throw new Error('Give a script, the name of a saved one, or a scriptPath.');
    const mode = run_in_background ? 'background' : 'foreground';
    return answerOrId(parent, await parent.startWorkflow(source, args, mode), mode);
  },

  async fan_out(parent, request) {
    const { ids, refused } = await fanOut(parent, request);
    const refusals = refused.length > 0 ? { refused: byError(refused, parent.resultChars / 4) } : undefined;
    if (ids.length === 0) return { ...json(refusals), isError: true };
    if (request.run_in_background) {
      const listed = leading(ids, parent.resultChars / 2);
      return json({ subagent_ids: listed, not_listed: ids.length - listed.length || undefined, ...refusals });
    }
    await parent.wait(ids, 'all');
    const isError = ids.every((id) => (parent.view(id).result?.stopReason ?? 'completed') !== 'completed');
    return { content: show(parent, ids, { heading: refusals && `${JSON.stringify(refusals)}\n` }), isError };
  },

  async job_output(parent, { subagent_ids, wait, timeout_ms, offset }) {
    const ids = subagent_ids?.length ? [...new Set(subagent_ids)] : parent.unread();
    if (ids.length === 0) return { content: 'No subagent is running, and you have seen every result.' };
    if (wait) await parent.wait(ids, wait, timeout_ms);
    return { content: show(parent, ids, { offset: Math.floor(offset ?? 0) }) };
  },

  async merge_subagents(parent, args) {
    const results = await parent.merge(args);
    if (!results)
      return { content: 'The merge has not finished. Call merge_subagents again, with the same arguments.' };
    const merged = results.filter(({ status }) => status === 'merged').length;
    const others = results.flatMap(({ id, label, status, branch, diagnostic }) =>
      status === 'merged' ? [] : { subagent_id: id, label: oneLine(label, 60), status, branch, diagnostic },
    );
    const listed = leading(others, parent.resultChars - 200);
    const summary = {
      branch: args.into,
      merged,
      not_merged: listed,
      not_listed: others.length - listed.length || undefined,
    };
    return { ...json(summary), isError: merged === 0 };
  },

  job_kill(parent, { subagent_id }) {
    parent.kill(subagent_id);
    return json({ subagent_id, killed: true });
  },

  send_message(parent, { subagent_id, message }) {
    parent.send(subagent_id, message);
    return json({ subagent_id, queued: true });
  },

  interrupt_agent(parent, { subagent_id }) {
    const interrupted = parent.view(subagent_id).result === undefined;
    parent.interrupt(subagent_id);
    return json({ subagent_id, interrupted });
  },

  list_agents(parent, { scope = 'children' }) {
    const all = parent.list(scope).map(({ id, parentId, label, state, stopReason, usage }) => ({
      subagent_id: id,
      ...(scope === 'descendants' && { parent: parentId }),
      label: oneLine(label, 60),
      state,
      stop_reason: stopReason,
      steps: usage.steps,
      tokens: tokensOf(usage),
    }));
    // If not all fit, the latest are kept, since a parent most likely wants those.
    const fitting = leading(all.toReversed(), parent.resultChars - 100);
    const omitted = all.length - fitting.length;
    return json({ agents: fitting.reverse(), ...(omitted > 0 && { earlier_omitted: omitted }) });
  },

  report(parent, { message, delivery }) {
    parent.report(message, delivery === 'wakeup');
    return json({ reported: true });
  },
};

export async function delegate(parent: Delegator, name: string, args: unknown): Promise<ToolOutput> {
  try {
    const handler = HANDLERS[name as ToolName] as (parent: Delegator, args: unknown) => Promise<ToolOutput>;
    return await handler(parent, parseArguments(name as ToolName, args));
  } catch (error) {
    return { content: messageOf(error), isError: true };
  }
}

async function answerOrId(parent: Delegator, id: string, mode: string): Promise<ToolOutput> {
  if (mode !== 'foreground') return json({ subagent_id: id });
  await parent.wait([id], 'all');
  const { result } = parent.view(id);
  return { content: show(parent, [id]), isError: result !== undefined && result.stopReason !== 'completed' };
}

const LEFT_OUT_BYTES = 100;

function show(parent: Delegator, ids: string[], { offset = 0, heading = '' } = {}): string {
  const settledFirst = ids.map((id) => parent.view(id)).sort((a, b) => Number(!a.result) - Number(!b.result));
  const { text, count } = parent.render(settledFirst.map(viewItem), sizeOf(heading) + LEFT_OUT_BYTES, offset);
  for (const [index, { id }] of settledFirst.entries()) {
    if (index < count) parent.collect(id);
    else parent.keepUnread(id);
  }
  const leftOut = ids.length - count;
  return heading + text + (leftOut > 0 ? `\n[${leftOut} more did not fit. Call job_output for them.]` : '');
}

function leading<T>(values: T[], room: number): T[] {
  let size = 0;
  return values.filter((value) => {
    size += sizeOf(JSON.stringify(value)) + 1;
    return size <= room;
  });
}

/** Each error once, with the tasks that it is about. With little room, the numbers of those are given as a count. */
function byError(refused: { task: number; error: string }[], room: number): object[] {
  const tasks = new Map<string, number[]>();
  for (const { task, error } of refused) tasks.set(error, [...(tasks.get(error) ?? []), task]);
  const groups = [...tasks].map(([error, tasks]) => ({ tasks, error }));
  if (leading(groups, room).length === groups.length) return groups;
  const brief = groups.map(({ tasks, error }) => ({
    first: tasks[0],
    count: tasks.length,
    error: oneLine(error, 200),
  }));
  const shown = brief.slice(0, Math.max(1, leading(brief, room).length));
  const others = refused.length - shown.reduce((sum, { count }) => sum + count, 0);
  return others > 0 ? [...shown, { count: others, error: 'Other errors.' }] : shown;
}
