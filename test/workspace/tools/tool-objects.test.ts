import { join } from 'node:path';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { defineTool } from '../../../src/contract/tool.js';
import { call, never, openRuntime, setUp, temporaryFolder } from '../../support/runtime.js';

const obeys = ({ step, prompt, results }) => (step === 0 ? call(...JSON.parse(prompt)) : results[0]);

test('a tool object closes over what its program has, and one that hangs is timed out', async () => {
  const rows = new Map([[7, 'Ada']]);
  const signals = [];
  const lookup = defineTool({
    name: 'lookup',
    description: 'Finds a row.',
    parameters: z.object({ id: z.number() }),
    execute: ({ id }, { context, signal }) =>
      id === 0 ? signals.push(signal) && never : { name: rows.get(id), context },
  });
  const { run } = await setUp(obeys, { tools: [lookup] });
  const ask = (id, more = {}) => run({ prompt: JSON.stringify(['lookup', { id }]), ...more });
  expect((await ask(7, { context: 'c' })).output).toBe('{"name":"Ada","context":"c"}');
  expect((await ask('x')).output).toContain('do not match the schema');
  expect((await ask(7, { toolFilter: { deny: ['lookup'] } })).output).toContain('no tool named');
  expect((await ask(0, { budget: { timeout: 2000 } })).stopReason).toBe('timeout');
  expect(signals.map(({ aborted }) => aborted)).toEqual([true]);
  await expect(openRuntime({ tools: [{ ...lookup, name: 'grep' }] })).rejects.toThrow('is taken');
  await expect(openRuntime({ tools: [{ ...lookup, execute: 1 }] })).rejects.toThrow('needs an execute');
});

test('a tools module may be TypeScript, and import more of it', async () => {
  const folder = temporaryFolder({
    'kinds.ts': "export enum Kind { Bug = 'bug' }",
    'tools.ts':
      "import { Kind } from './kinds.js';\nexport default [{ name: 'kind', description: '', execute: (): string => Kind.Bug }];",
    'broken.ts': '\nexport default [: ];',
  });
  const { run } = await setUp(obeys, { tools: [join(folder, 'tools.ts')] });
  expect((await run('["kind"]')).output).toBe('bug');
  await expect(openRuntime({ tools: [join(folder, 'broken.ts')] })).rejects.toThrow('broken.ts:2');
});
