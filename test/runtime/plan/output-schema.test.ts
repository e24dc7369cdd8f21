import { setImmediate as tick } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { checkOutput, shownSchemaOf } from '../../../src/runtime/plan/output-schema.js';
import { FAULTY_TOOLS, setUp } from '../../support/runtime.js';
import { calls, parts, recite, subagent } from '../../support/script.js';

const delegating = (table, config) =>
  setUp(typeof table === 'function' ? table : parts(table), { delegate: true, ...config });

describe('structured output', () => {
  const outputSchema = {
    type: 'object',
    properties: { count: { type: 'integer' } },
    required: ['count'],
    additionalProperties: false,
  };
  const answer = (args) => ({ name: 'structured_output', args });
  const effect = (line) => ({ name: 'effect', args: { line } });

  it('ends the turn at a valid call, and lets an invalid one be tried again', async () => {
    const { run, model, runtime } = await setUp(
      parts({
        x: [calls(answer({ count: 'many', extra: 1 })), calls(effect('before'), answer({ count: 2 }), effect('after'))],
      }),
      { tools: [FAULTY_TOOLS] },
    );
    const result = await run({ prompt: 'x', outputSchema });
    expect(result).toMatchObject({ stopReason: 'completed', structured: { count: 2 }, usage: { steps: 2 } });
    expect(model.requests[1].results[0]).toMatch(/"extra".*count: must be integer/);
    const results = (await runtime.history(result.id)).flatMap((each) =>
      each.type === 'tool-result' ? each.result.content : [],
    );
    expect(results.slice(1)).toEqual(['done', 'Accepted.', expect.stringContaining('Not run')]);
  });

  it('reminds a model that forgets, and then gives error', async () => {
    const { run } = await setUp(parts({ forgets: ['prose', calls(answer({ count: 1 }))], never: ['prose'] }));
    expect(await run({ prompt: 'forgets', outputSchema })).toMatchObject({
      stopReason: 'completed',
      structured: { count: 1 },
    });
    expect(await run({ prompt: 'never', outputSchema })).toMatchObject({
      stopReason: 'error',
      structured: null,
      output: 'prose',
      usage: { steps: 3 },
    });
  });

  it("goes through a zod schema's refinements and transforms", async () => {
    const { run } = await setUp(
      parts({ x: [calls(answer({ day: 'someday' })), calls(answer({ day: '2020-01-02' }))] }),
    );
    const day = z
      .string()
      .refine((text) => /^\d/.test(text))
      .transform((text) => new Date(text));
    expect((await run({ prompt: 'x', outputSchema: z.object({ day }) })).structured).toEqual({
      day: new Date('2020-01-02'),
    });
  });

  it("reaches a parent as JSON, and a model's runaway pattern does not hold the supervisor", async () => {
    const runaway = { type: 'object', properties: { text: { type: 'string', pattern: '^(a+)+$' } } };
    const { run, requestsOf } = await delegating({
      parent: [calls(subagent('child', { output_schema: runaway })), recite],
      child: [calls(answer({ text: `${'a'.repeat(60)}!` })), calls(answer({ text: 'a' }))],
    });
    expect((await run('parent')).output).toContain('\n{"text":"a"}\n');
    expect(requestsOf('child')[1].results[0]).toContain('timed out');
  });
});

it('keeps nothing of a schema that is no longer used', async () => {
  setFlagsFromString('--expose-gc');
  const collectGarbage = runInNewContext('gc');
  const compile = async () => {
    const properties = { n: { type: 'string', pattern: 'a' } };
    const schema = { type: 'object', properties };
    shownSchemaOf(schema);
    await checkOutput(schema, undefined, { n: 'a' });
    return new WeakRef(properties);
  };
  const refs = await Promise.all(Array.from({ length: 50 }, compile));
  await tick();
  collectGarbage();
  expect(refs.filter((ref) => ref.deref()).length).toBeLessThanOrEqual(1);
});

it('refuses a schema that breaks the rules of its dialect', () => {
  expect(() => shownSchemaOf({ type: 'object', required: 'n' })).toThrow(/outputSchema:.*required/);
});

it.each([
  [{ type: 'array' }, /must describe an object/],
  [{ anyOf: [{ type: 'string' }, { type: 'null' }] }, /must describe an object/],
  [{ name: 'string' }, /must describe an object/],
  [{ definitions: { a: { type: 'object' } } }, /must describe an object/],
  [{ properties: { a: { $ref: 'https://example.com/a.json' } } }, /properties\/a, .*a\.json" is a remote reference/],
  [{ properties: { a: { $ref: '#/$defs/gone' } } }, /"#\/\$defs\/gone" points to nothing/],
  [{ properties: { a: { type: 'text' } } }, /properties\/a\/type must be one of/],
  [{ properties: { a: { pattern: '(' } } }, /properties\/a, the pattern "\("/],
  [{ type: 'object', description: 'x'.repeat(200_000) }, /longer than 200000/],
])('names the cause for unusable schema %#', (schema, cause) => {
  expect(() => shownSchemaOf(schema)).toThrow(cause);
});

it.each([
  ['zod', (schema) => schema],
  ['JSON Schema', (schema) => ({ ...z.toJSONSchema(schema) })],
])('shows the model a union in %s as one object, and checks its answer against the union', async (_, written) => {
  const pet = (kind, more) => z.object({ kind: z.literal(kind), ...more });
  const outputSchema = written(z.union([pet('cat', { lives: z.int() }), pet('dog', { tricks: z.string() })]));
  const answer = (args) => calls({ name: 'structured_output', args });
  const { run, model } = await setUp(parts({ x: [answer({ kind: 'cat' }), answer({ kind: 'cat', lives: '9' })] }));
  expect((await run({ prompt: 'x', outputSchema })).structured).toEqual({ kind: 'cat', lives: 9 });
  const { type, properties, anyOf } = model.requests[0].body.tools.at(-1).function.parameters;
  expect([type, Object.keys(properties), anyOf]).toEqual(['object', ['kind', 'lives', 'tricks'], undefined]);
  expect(model.requests[1].results[0]).toContain('lives: ');
});

it('takes only an object, even if the schema allows more', async () => {
  expect(await checkOutput({ type: ['object', 'array'] }, undefined, [])).toEqual({ problem: 'must be object' });
});

it('holds JSON that came as a string to the limit on depth', async () => {
  const schema = { properties: { a: { type: 'array' } } };
  const { problem } = await checkOutput(schema, undefined, { a: '['.repeat(100) + ']'.repeat(100) });
  expect(problem).toMatch(/64 levels/);
});
