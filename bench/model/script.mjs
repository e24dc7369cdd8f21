// Picks each reply from the request's own history, and checks what the contender sent back.
import { fileOf } from '../harness/repository.mjs';
import { answerOf, FILE_TEXT, pageOf, promptOf, rowOf, valueFor } from '../workload.mjs';

const TASK = /BENCH (\w+) ([\d.]+)/;

/** For each kind of tool that a child may be asked to call: the call, and what its result must hold. */
const TOOLS = {
  lookup: (key) => ({ name: 'lookup', args: { key }, expected: valueFor(key) }),
  fetch: (key, _, origin) => ({
    name: 'lookup',
    args: { key: `${origin}/${key}` },
    expected: pageOf(`${origin}/${key}`),
  }),
  slow: (key) => ({ name: 'lookup', args: { key: `slow ${key}` }, expected: valueFor(`slow ${key}`) }),
  read: (_key, file_path) => ({ name: 'read', args: { file_path }, expected: FILE_TEXT }),
  Read: (_key, file_path) => ({ name: 'Read', args: { file_path }, expected: FILE_TEXT }),
  read_file: (_key, path) => ({ name: 'read_file', args: { path }, expected: FILE_TEXT }),
  glob: () => ({ name: 'glob', args: { pattern: '**/file*00.ts' }, expected: 'file100.ts' }),
  grep: () => ({ name: 'grep', args: { pattern: FILE_TEXT }, expected: `file0.ts:21:// ${FILE_TEXT}` }),
  edit_file: (key) => ({
    name: 'edit_file',
    args: { path: fileOf(Number.parseInt(key, 10)), old_string: 'const value0 ', new_string: 'const first ' },
    expected: 'Replaced 1',
  }),
  bash: () => ({ name: 'bash', args: { command: 'true' }, expected: '[No output.]' }),
  spin: () => ({ name: 'spin', args: {} }),
};

const textOf = (content) =>
  typeof content === 'string' ? content : (content ?? []).map((block) => block.text ?? textOf(block.content)).join('');

/** The task is the last one named: a fork also sees its parent's. */
function read(messages) {
  const results = [];
  for (let index = messages.length - 1; index >= 0; index--) {
    const { role, content } = messages[index];
    if (role === 'tool' || content?.some?.(({ type }) => type === 'tool_result')) results.push(textOf(content));
    else if (role === 'user') {
      const task = TASK.exec(textOf(content));
      if (task) return { role: task[1], id: task[2], results: results.reverse() };
    }
  }
  throw new Error('A request names no task.');
}

/** Gives `calls`, or none when it is time to answer. Throws if a tool's result is wrong. */
export function nextMove({ messages, tools, response_format }, plan) {
  const { role, id, results } = read(messages);
  if (role === 'row') {
    if (response_format?.json_schema) return { role, id, step: 0, calls: [], text: JSON.stringify(rowOf(id)) };
    if (!tools) throw new Error('A row was asked for with no schema.');
    return { role, id, step: 0, calls: [{ name: tools.at(-1).function.name, args: rowOf(id) }] };
  }
  const calls = role === 'seed' ? [] : (role === 'parent' ? delegate : work)(id, results, plan);
  return { role, id, step: results.length, calls };
}

function work(id, results, { tool = 'lookup', steps = 3, cwd, origin }) {
  const callOf = (step) => TOOLS[tool](`${id}/${step}`, `${cwd}/f${step}.txt`, origin);
  const done = results.length;
  if (done > 0 && !results.at(-1).includes(callOf(done - 1).expected)) {
    throw new Error(`Child ${id} sent a wrong tool result: ${results.at(-1)}`);
  }
  return done < steps - 1 ? [callOf(done)] : [];
}

function delegate(id, results, { widths, delegation = { name: 'subagent' } }) {
  const level = id.split('.').length;
  const ids = Array.from({ length: widths[level - 1] }, (_, index) => `${id}.${index}`);
  if (results.length === 0) {
    return ids.map((child) => ({
      name: delegation.name,
      args: {
        description: `child ${child}`,
        prompt: promptOf(level < widths.length ? 'parent' : 'child', child),
        run_in_background: false,
        ...delegation.args,
      },
    }));
  }
  const wrong = ids.findIndex((child, index) => !holds(results[index] ?? '', answerOf(child)));
  if (wrong >= 0) throw new Error(`Parent ${id} lacks the answer of ${ids[wrong]}: ${results[wrong]}`);
  return [];
}

/** Offshoot shortens the results of one step to share a limit, and says how long each really is. */
function holds(result, answer) {
  const [, shown, length] = /\[Cut at (\d+) of (\d+) characters/.exec(result) ?? [0, answer.length, answer.length];
  return Number(length) === answer.length && result.includes(answer.slice(0, Math.max(shown, 20)));
}
