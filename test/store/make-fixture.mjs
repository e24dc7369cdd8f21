// Writes a small store in today's format, with one of each thing that a later version must be able to carry on.
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import Database from 'libsql';
import { createRuntime } from '../../dist/src/index.js';
import { FORMAT_VERSION } from '../../dist/src/store/schema.js';

const callOf = (name, args) => ({
  tool_calls: [{ index: 0, id: 'call', type: 'function', function: { name, arguments: JSON.stringify(args) } }],
});
const PARTS = {
  parent: () => callOf('subagent', { description: 'child', prompt: 'unfinished' }),
  typed: () => callOf('structured_output', { count: 3 }),
  loop: () => callOf('glob', { pattern: 'none' }),
};

const server = createServer(async (request, response) => {
  const prompt = (await json(request)).messages.findLast(({ role }) => role === 'user').content;
  if (prompt === 'unfinished') return void server.emit('stuck');
  const delta = PARTS[prompt]?.() ?? { content: `${prompt} answered` };
  const chunk = { choices: [{ delta, finish_reason: 'stop' }], usage: { prompt_tokens: 100, completion_tokens: 10 } };
  response
    .writeHead(200, { 'content-type': 'text/event-stream' })
    .end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`);
});
await once(server.listen(0, '127.0.0.1'), 'listening');

const state = mkdtempSync(join(tmpdir(), 'offshoot-'));
const models = { default: { baseUrl: `http://127.0.0.1:${server.address().port}/v1`, model: 'mock' } };
const runtime = await createRuntime({ cwd: '/', state, agents: [], models, concurrency: 1 });
const finished = runtime.createRun();
const run = async (prompt, more) => (await finished.start(undefined, { label: prompt, prompt, ...more })).result;
const talker = await run('talker', { continuable: true, persona: 'A pirate.' });
await (await runtime.followup(talker.id, 'second turn')).result;
await run('forked', { parent: talker.id, continuable: true });
await run('typed', { outputSchema: { type: 'object' } });
await run('loop', { budget: { maxSteps: 2 } });

const { run: suspended } = await runtime.submit([{ prompt: 'parent', delegate: true }, { prompt: 'unfinished' }]);
void runtime.resume(suspended).next();
await once(server, 'stuck');
await runtime.suspend();
server.close().closeAllConnections();

mkdirSync(join(import.meta.dirname, 'fixtures'), { recursive: true });
const db = new Database(join(state, 'store.db'));
db.exec('UPDATE runs SET owner = NULL');
db.prepare('VACUUM INTO ?').run([join(import.meta.dirname, `fixtures/format-${FORMAT_VERSION}.db`)]);
rmSync(state, { recursive: true });
