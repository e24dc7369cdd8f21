import { expect, test } from 'vitest';
import * as z from 'zod';
import { call, collect, openRuntime, setUp } from '../../support/runtime.js';

const outputSchema = z.object({
  day: z
    .string()
    .refine((day) => day !== 'bad')
    .transform((day) => new Date(day)),
});
const script = ({ step }) => call('structured_output', { day: step === 0 ? 'bad' : '2027-01-01' });
const typed = [{ stopReason: 'completed', structured: { day: new Date('2027-01-01') } }];

test("a submitted task keeps its schema's code", async () => {
  const { runtime } = await setUp(script);
  const { run } = await runtime.submit([{ prompt: 'a', outputSchema }]);
  expect(await collect(runtime.resume(run))).toMatchObject(typed);
});

test('after a restart, the schema that resume is given judges new answers and parses stored ones', async () => {
  const { runtime, config } = await setUp(script);
  const { run } = await runtime.submit([{ prompt: 'a', outputSchema }]);
  await runtime.suspend();
  const later = await openRuntime(config);
  for (const _ of ['new', 'stored']) expect(await collect(later.resume(run, { outputSchema }))).toMatchObject(typed);
  expect(await collect(later.resume(run, { outputSchema: z.object({ other: z.number() }) }))).toMatchObject([
    { stopReason: 'error', structured: null },
  ]);
});
