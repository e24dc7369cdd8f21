import { expect, vi } from 'vitest';

/**
 * A model that plays a part for each first prompt: a list of steps, each an answer or a function of the request. A part
 * with no more steps repeats its last, and a prompt with no part is echoed.
 */
export function parts(table) {
  return (request) => {
    const part = table[request.firstPrompt] ?? table[request.firstPrompt.split(' ')[0]];
    if (!part) return `${request.prompt} done`;
    const step = part[Math.min(request.step, part.length - 1)];
    return typeof step === 'function' ? step(request) : step;
  };
}

/** The step that answers with what its tools returned, or else with what it was last told. */
export const recite = ({ results, prompt }) => (results.length > 0 ? results.join('\n') : prompt);

export const subagent = (prompt, more = {}) => ({ name: 'subagent', args: { description: prompt, prompt, ...more } });
export const calls = (...list) => ({ calls: list });

/** The ids that a request's earlier tool results handed out. */
export const idsIn = ({ raw }) => [...new Set(raw.match(/(?<=subagent_ids?\\":\[?(?:\\"[\w-]+\\",)*\\")[\w-]+/g))];

/** Something for a step to wait on, until the test opens it. */
export function gate() {
  let open;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { open: () => open(), opened, step: (answer) => () => opened.then(() => answer) };
}

export const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 10 });

export const untilState = (runtime, id, state) =>
  eventually(async () =>
    expect((await runtime.history(id)).findLast(({ type }) => type === 'state')?.state).toBe(state),
  );
