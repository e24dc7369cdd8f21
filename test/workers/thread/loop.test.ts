import fc from 'fast-check';
import { expect, it } from 'vitest';
import { runLoop } from '../../../workers/thread/loop.js';

/** `bash` runs in the supervisor, and so do `fetch`, `subagent` and `answer`, which ends the turn. A name that ends in `!` fails. */
function toolsThatRecord(events) {
  return {
    runsInSupervisor: (name) => /^(bash|answer|fetch|subagent)/.test(name),
    endsTurn: (name) => name.startsWith('answer'),
    kindOf: (name) => ({ read: 'read', fetch: 'read', subagent: 'delegation' })[name],
    run: async ({ id }) => events.push(`run ${id}`) && { content: 'ok' },
    start: (calls) => events.push(`start ${calls.map(({ id }) => id)}`),
    log: ({ id }, { isError }) => events.push(`${isError ? 'skip' : 'log'} ${id}`),
  };
}

const callsNamed = (names) => names.map((name, id) => ({ id, name }));

async function once(names, position = {}) {
  const events = [];
  const wait = await runLoop(
    { isAnswered: false, pending: callsNamed(names), succeeded: [], ...position },
    toolsThatRecord(events),
  );
  return [...events, `wait for ${wait.for}${wait.calls ? ` ${wait.calls.map(({ id }) => id)}` : ''}`];
}

it.each([
  ['new input', [], {}, ['wait for model']],
  ['a final answer', [], { isAnswered: true }, ['wait for nothing']],
  ['calls in the thread', ['read', 'read'], {}, ['run 0', 'run 1', 'log 0', 'log 1', 'wait for model']],
  ['a command', ['bash'], {}, ['wait for calls 0']],
  [
    'a write among reads',
    ['read', 'write', 'read'],
    {},
    ['run 0', 'log 0', 'run 1', 'log 1', 'run 2', 'log 2', 'wait for model'],
  ],
  ['two commands', ['bash', 'bash'], {}, ['wait for calls 0']],
  ['children, and then a read', ['subagent', 'subagent', 'read'], {}, ['wait for calls 0,1']],
  ['reads in both places', ['read', 'fetch'], {}, ['start 1', 'run 0', 'log 0', 'wait for calls 1']],
  ['a call that may end the turn', ['read', 'answer', 'read'], {}, ['run 0', 'log 0', 'wait for calls 1']],
  ['a call that has ended the turn', ['read'], { succeeded: ['answer'] }, ['skip 0', 'wait for nothing']],
])('after %s', async (_, names, position, expected) => {
  expect(await once(names, position)).toEqual(expected);
});

it('gives every call one result, and runs none after the one that ends the turn', async () => {
  const property = fc.asyncProperty(fc.array(fc.constantFrom('read', 'bash', 'answer', 'answer!')), async (names) => {
    const events = [];
    const succeeded = [];
    const hasResult = ({ id }) => events.includes(`log ${id}`) || events.includes(`skip ${id}`);
    let wait;
    do {
      const pending = callsNamed(names).filter((call) => !hasResult(call));
      wait = await runLoop({ isAnswered: false, pending, succeeded }, toolsThatRecord(events));
      for (const { id, name } of wait.calls ?? []) {
        events.push(`log ${id}`);
        if (!name.endsWith('!')) succeeded.push(name);
      }
    } while (wait.for === 'calls');

    const ending = names.indexOf('answer');
    expect(wait.for).toBe(ending < 0 ? 'model' : 'nothing');
    const expected = names.map((_, id) => `${ending >= 0 && id > ending ? 'skip' : 'log'} ${id}`);
    expect(events.filter((event) => /^(log|skip)/.test(event)).sort()).toEqual(expected.sort());
  });
  await fc.assert(property, { seed: 1 });
});
