import { expect, test } from 'vitest';
import { shorten } from '../../src/contract/shortening.js';
import { PDF, PNG, withMedia } from '../support/media.js';
import { call, setUp } from '../support/runtime.js';
import { connect, FORMATS, user } from './support.js';

const base64 = (bytes) => bytes.toString('base64');

test.each(FORMATS.slice(0, 3))('read_file shows an image and a PDF through %j', async (format) => {
  const calls = ['shot.png', 'paper.pdf'].map((path) => ({ name: 'read_file', args: { path } }));
  process.env.MEDIA_TEST_KEY = 'dummy-key-for-media';
  const { run, model, cwd } = await setUp(({ step }) => (step === 0 ? { calls } : 'seen'), {
    model: { ...format, apiKeyEnv: 'MEDIA_TEST_KEY' },
  });
  withMedia(cwd);
  expect(await run('look')).toMatchObject({ stopReason: 'completed', output: 'seen' });
  for (const bytes of [PNG, PDF]) expect(model.requests[1].raw).toContain(base64(bytes));
  expect(model.requests[1].raw).toMatch(/"type":"(document|file|input_file)"/);
});

test.each([400, 404, 500])('a child goes on with a note if its model refuses the image with %i', async (status) => {
  const { run, model, cwd } = await setUp(({ step, raw, results }) => {
    if (step === 0) return call('read_file', { path: 'shot.png' });
    return raw.includes('image_url') ? { status, error: 'image input is not supported' } : results[0];
  });
  withMedia(cwd);
  expect(await run('look')).toMatchObject({ stopReason: 'completed', output: expect.stringContaining('refused it') });
  expect(model.requests).toHaveLength(3);
});

test("a prompt's own image is never left out", async () => {
  const { run, model } = await setUp(() => ({ status: 400, error: 'this model does not support image input' }));
  const result = await run({ prompt: [{ type: 'image', mediaType: 'image/png', data: base64(PNG) }] });
  expect(result).toMatchObject({ stopReason: 'error', diagnostic: expect.stringContaining('reads images') });
  expect(model.requests).toHaveLength(1);
});

test('making room drops the images of old results', () => {
  const result = { callId: '1', name: 'read_file', content: 'x', media: [{ type: 'image', data: base64(PNG) }] };
  for (const how of [{ keep: 0 }, { keep: 1, resultChars: 50 }])
    expect(shorten([{ role: 'tool', content: [result] }], how)[0].content[0]).not.toHaveProperty('media');
});

test.each(FORMATS.slice(3))("a tool's image reaches %j", async (format) => {
  const { ask, requests } = await connect(format, () => 'seen');
  const media = [{ type: 'image', mediaType: 'image/png', data: base64(PNG) }];
  await ask([
    user('look'),
    { role: 'assistant', content: [{ type: 'tool-call', id: 'a', name: 'lookup', arguments: '{}' }] },
    { role: 'tool', content: [{ callId: 'a', name: 'lookup', content: 'here', media }] },
  ]);
  expect(requests[0].raw).toContain(base64(PNG));
});

test('a server that refuses a file part gets the PDF as an image', async () => {
  const refusal = { status: 400, error: 'Invalid content part type: file' };
  const { persist, requests } = await connect({}, ({ raw }) => (raw.includes('"type":"file"') ? refusal : 'seen'));
  await persist([{ role: 'user', content: [{ type: 'document', mediaType: 'application/pdf', data: base64(PDF) }] }]);
  expect(requests[1].raw).toContain(`"image_url":{"url":"data:application/pdf;base64,${base64(PDF)}"}`);
});

test('with too many images, the oldest are left out', async () => {
  const error = 'At least one of the image dimensions exceed max allowed size for many-image requests: 2000 pixels';
  const imagesIn = (raw) => raw.match(/(?<=IMAGE)\d+/g).map(Number);
  const { persist, requests } = await connect({ api: 'anthropic' }, ({ raw }) =>
    imagesIn(raw).length > 20 ? { status: 400, error } : 'seen',
  );
  const steps = Array.from({ length: 21 }, (_, n) => {
    const media = [{ type: 'image', mediaType: 'image/png', data: `IMAGE${n}` }];
    return [
      { role: 'assistant', content: [{ type: 'tool-call', id: `c${n}`, name: 'lookup', arguments: '{}' }] },
      { role: 'tool', content: [{ callId: `c${n}`, name: 'lookup', content: 'here', media }] },
    ];
  });
  await persist([user('look'), ...steps.flat()]);
  expect(imagesIn(requests[1].raw)).toEqual([11, 12, 13, 14, 15, 16, 17, 18, 19, 20]);
});
