import { expect, it } from 'vitest';
import { parseArguments } from '../../../src/runtime/served-tools/schemas.js';
import { call, setUp } from '../../support/runtime.js';
import { parts, recite } from '../../support/script.js';

const task = { description: 'kid', prompt: 'kid' };

it('takes blanks as left out, and parses what was sent as a string', () => {
  const blanks = { provider: '', agent: null, model: '', cwd: '', isolation: '', output_schema: {} };
  const sent = { ...task, ...blanks, budget: '{"maxSteps": "3", "timeout": ""}', run_in_background: 'false' };
  const meant = { ...task, budget: { maxSteps: 3 }, run_in_background: false };
  expect(parseArguments('subagent', sent)).toEqual(meant);
  expect(parseArguments('subagent', JSON.stringify(sent))).toEqual(meant);
});

it("changes nothing inside a child's output schema", () => {
  const output_schema = { type: 'object', properties: { a: { const: '', default: null, enum: ['1'] } } };
  expect(parseArguments('subagent', { ...task, output_schema })).toEqual({ ...task, output_schema });
});

it('still refuses what has no one reading', () => {
  expect(() => parseArguments('fan_out', { tasks: 'one and two' })).toThrow(/^tasks: /);
});

it('lets a model fan out with its list of tasks as a string', async () => {
  const tasks = JSON.stringify([{ ...task, provider: '' }]);
  const { run } = await setUp(parts({ parent: [call('fan_out', { tasks }), recite] }), { delegate: true });
  expect((await run('parent')).output).toContain('kid done');
});
