import { expect, it } from 'vitest';
import { call, never, setUp } from '../../support/runtime.js';
import { calls, eventually, idsIn, parts, recite, subagent } from '../../support/script.js';

const delegating = (table, config = {}) => setUp(parts(table), { delegate: true, ...config });
const background = (prompt) => subagent(prompt, { run_in_background: true });

it('job_output that waits for any returns with the first result, and progress for the rest', async () => {
  const { run, requestsOf } = await delegating({
    parent: [
      calls(background('slow'), background('quick')),
      (request) => call('job_output', { subagent_ids: idsIn(request), wait: 'any' }),
      (request) => call('job_kill', { subagent_id: idsIn(request)[0] }),
      'done',
    ],
    slow: [() => never],
  });
  await run('parent');
  expect(requestsOf('parent')[2].results[0]).toMatch(/quick done.*<subagent-progress/s);
});

it('interrupt_agent ends only the turn, and the child takes the next message', async () => {
  const { run, runtime, requestsOf } = await delegating({
    parent: [
      calls(subagent('child', { continuable: true })),
      async (request) => {
        await eventually(() => expect(requestsOf('child')).toHaveLength(1));
        return call('interrupt_agent', { subagent_id: idsIn(request)[0] });
      },
      (request) => call('send_message', { subagent_id: idsIn(request)[0], message: 'again' }),
      'done',
    ],
    child: [({ raw }) => (raw.includes('"again"') || raw.includes('\\nagain') ? 'second' : never)],
  });
  const [child] = await runtime.listChildren((await run('parent')).id);
  const results = (await runtime.history(child.id)).flatMap(({ type, result }) => (type === 'result' ? result : []));
  expect(results).toMatchObject([{ stopReason: 'aborted' }, { stopReason: 'completed', output: 'second' }]);
});

it.each(['job_kill', 'interrupt_agent'])('%s reaches a grandchild, and leaves the child between', async (name) => {
  let grandchild;
  const { run, runtime, requestsOf } = await delegating({
    parent: [
      calls(background('child')),
      async () => {
        await eventually(() => expect(requestsOf('grandchild')).toHaveLength(1));
        return call(name, { subagent_id: grandchild });
      },
      'done',
    ],
    child: [calls(subagent('grandchild')), recite],
    grandchild: [() => never],
  });
  runtime.on('subagent/start', ({ id, depth }) => {
    if (depth === 3) grandchild = id;
  });
  const below = await runtime.listDescendants((await run('parent')).id);
  expect(below.map(({ stopReason }) => stopReason)).toEqual(['completed', 'aborted']);
});

it("a parent is told that a spawn's prompt must stand alone, and a child that only its last message is seen", async () => {
  const { run, requestsOf } = await delegating({ parent: [calls(subagent('child')), 'done'] });
  await run('parent');
  expect(JSON.stringify(requestsOf('parent')[0].body.tools)).toContain('must stand alone');
  expect(requestsOf('child')[0].raw).toMatch(/You are a subagent.*last message is all that your parent will see/);
});
