import { expect, test } from 'vitest';
import { PDF } from '../../support/media.js';
import { stage } from '../support/stage.js';
import type { Subject } from '../support/subjects.js';

const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';

export function capabilities(subject: Subject) {
  const { structured = (value) => ({ text: JSON.stringify(value) }), subagentTool } = subject;
  const nameOf = (call: { name: string }) => call.name;

  test('outputSchema: a root reference to a recursive draft-04 definition', async () => {
    const tree = { name: 'a-1', parts: [{ name: 'b-2' }] };
    const { run } = await stage(subject, [structured(tree)]);
    const $ref = '#/definitions/Part';
    const properties = { name: { type: 'string', pattern: '^\\w\\-\\d$' }, parts: { type: 'array', items: { $ref } } };
    const definitions = { Part: { id: '#part', properties } };
    const outputSchema = { $schema: 'http://json-schema.org/draft-04/schema#', $ref, definitions };
    expect(await run({ outputSchema })).toMatchObject({ stopReason: 'completed', structured: tree });
  });

  test('outputSchema: an answer that does not fit is sent back, and one that fits is the result', async () => {
    const { run, model } = await stage(subject, [structured({ count: 'three' }), structured({ count: 3 })]);
    const outputSchema = { type: 'object', properties: { count: { type: 'integer' } }, required: ['count'] };
    expect(await run({ outputSchema })).toMatchObject({ stopReason: 'completed', structured: { count: 3 } });
    expect(model.requests[0]?.raw).toMatch(/count\W+type\W+integer/i);
  });

  test('a persona reaches the system prompt, an image the model, and a slash command is only text', async () => {
    const { run, model } = await stage(subject, ['Ahoy.']);
    const image = subject.lacks?.includes('images')
      ? []
      : [{ type: 'image' as const, mediaType: 'image/png', data: PIXEL }];
    const persona = 'You are a pirate, {{matey}}.';
    const result = await run({ persona, prompt: [{ type: 'text', text: '/init and read @notes.txt' }, ...image] });
    expect(result).toMatchObject({ stopReason: 'completed', output: 'Ahoy.' });
    const { raw, body, system, tools } = await model.request(0);
    expect(JSON.stringify(body.system ?? system)).toContain(persona);
    expect(raw).toContain('/init and read @notes.txt');
    expect(raw).not.toContain('marmalade');
    expect(raw.includes('image/png')).toBe(image.length > 0);
    expect(tools).not.toContain(subagentTool ?? 'subagent');
  });

  test('a PDF reaches the model, or is refused before anything starts', async () => {
    const { run, model, runtime } = await stage(subject, ['Read.']);
    const task = { prompt: 'Read this.', attach: [PDF] };
    if (subject.lacks?.includes('documents')) return expect(() => runtime.plan(task)).toThrow('takes no PDFs');
    expect(await run(task)).toMatchObject({ stopReason: 'completed', output: 'Read.' });
    expect((await model.request(0)).raw).toContain(PDF.toString('base64'));
  });

  test('toolFilter: a filtered tool is neither shown nor run', async () => {
    const shell = subject.shell('echo it-$((6*7))-ran');
    const { run, model, runtime } = await stage(subject, [{ calls: [shell] }, 'Done.'], { sandbox: 'full-access' });
    const partial = { deny: ['bash'] };
    const isRefused = subject.lacks?.includes('partial-filter');
    if (isRefused) {
      expect(() => runtime.plan({ prompt: 'x', toolFilter: partial })).toThrow(
        expect.objectContaining({ code: 'UNSUPPORTED_CAPABILITY' }),
      );
    }
    expect(await run({ toolFilter: isRefused ? { allow: [] } : partial })).toMatchObject({ stopReason: 'completed' });
    const [first, second] = model.requests;
    expect(first?.tools).not.toContain(nameOf(shell));
    expect(first?.tools.includes(nameOf(subject.read('x')))).toBe(!isRefused);
    expect(second?.raw).not.toContain('it-42-ran');
  });

  if (subagentTool) {
    test('its own subagents are offered under maxDepth: provider-managed', async () => {
      const { run, model } = await stage(subject, ['Done.']);
      expect(await run({ maxDepth: 'provider-managed' })).toMatchObject({ stopReason: 'completed' });
      expect(model.requests[0]?.tools).toContain(subagentTool);
    });

    test('a conversation to inherit is refused', async () => {
      const { start } = await stage(subject, []);
      await expect(start({ history: [{ role: 'user', content: 'Before.' }] })).rejects.toMatchObject({
        code: 'UNSUPPORTED_CAPABILITY',
      });
    });
  }
}
