// An HTTP service: a child for each request, with a tool of our own, stopped when the caller hangs up.
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { createRuntime, SubagentError } from 'offshoot';

const { MODEL_URL: baseUrl = 'http://127.0.0.1:8080/v1', MODEL: model = 'qwen3', PORT = '3000' } = process.env;
const runtime = await createRuntime({
  models: { default: { baseUrl, model } },
  tools: [fileURLToPath(new URL('service-tools.mjs', import.meta.url))],
  budget: { maxSteps: 4, timeout: '2m' },
});

const server = createServer(async (request, response) => {
  const hungUp = new AbortController();
  response.on('close', () => hungUp.abort());
  try {
    const child = await runtime.start('spawn', {
      prompt: await text(request),
      // Without this, a caller could have the child read the files in our folder.
      toolFilter: { allow: ['my_orders'] },
      // A real service would take the customer from its login.
      context: { customer: 'c-17' },
      signal: hungUp.signal,
    });
    const { stopReason, output } = await child.result;
    console.log(child.id, stopReason);
    response.writeHead(stopReason === 'completed' ? 200 : 502).end(output);
  } catch (error) {
    response.writeHead(error instanceof SubagentError && error.code === 'INVALID_REQUEST' ? 400 : 503).end();
  }
});
server.listen(Number(PORT), '127.0.0.1', () => console.log(`http://127.0.0.1:${server.address().port}`));

process.once('SIGTERM', () => {
  server.close();
  void runtime.close();
});
